#include "collectives/agreement.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace odeon::detail {

int agreement::leader() const {
  int place = 0;
  while (owner_.is_lost(members_.at(place))) ++place;
  return members_.at(place);
}

std::vector<int> agreement::known_losses() const {
  std::vector<int> lost;
  std::ranges::copy_if(members_.all(), std::back_inserter(lost),
                       [this](int rank) { return owner_.is_lost(rank); });
  std::ranges::sort(lost);
  return lost;
}

bool agreement::knows_of(const std::vector<int>& losses) const {
  return std::ranges::all_of(losses, [this](int rank) { return owner_.is_lost(rank); });
}

bool agreement::names_members(const decision& content) const {
  return std::ranges::adjacent_find(content.lost, std::greater_equal<>{}) == content.lost.end() &&
         std::ranges::all_of(content.lost, [this](int rank) { return members_.contains(rank); });
}

void agreement::begin(member_list members, bool objects, std::uint64_t name) {
  members_ = std::move(members);
  stage_ = stage::voting;
  own_vote_ = {.round = round_, .content = {.objected = objects, .name = name}};
  followed_ = -1;
  tree_step_ = tree_step::gathering;
  review();
}

void agreement::review() {
  if (members_.size() == 0) return;
  const int leads = leader();
  const int before = std::exchange(followed_, leads);
  if (leads != before) {
    unaccepted_.reset();
    owes_vote_ = true;
  }
  if (tree_step_ != tree_step::left && !known_losses().empty()) tree_step_ = tree_step::left;
  if (tree_step_ != tree_step::left) return climb();
  if (unaccepted_ && stage_ == stage::voting && knows_of(unaccepted_->lost)) {
    accept(leads, *std::exchange(unaccepted_, std::nullopt));
    owner_.send(leads, {kind::accept, round_});
  }
  if (leads != self_ && leads != before && before != -1 && last_)
    owner_.send(leads, {kind::decide, round_ - 1, *last_});
  if (leads != self_ && stage_ == stage::voting && std::exchange(owes_vote_, false)) {
    own_vote_.content.lost = known_losses();
    owner_.send(leads, own_vote_);
  }
  if (leads != self_) return;
  if (stage_ == stage::voting) propose_if_all_voted();
  if (stage_ == stage::proposing) decide_if_all_accepted();
}

bool agreement::read(int from, const note& said) {
  const bool may_be_early = said.what == kind::vote || said.what == kind::tree_vote;
  if (said.what > kind::tree_decide || said.round > round_ + (may_be_early ? 1 : 0)) return false;
  if (said.round < round_) {
    if (said.what == kind::vote && said.round + 1 == round_)
      owner_.send(from, {kind::decide, said.round, *last_});
    return true;
  }
  if (said.what == kind::vote) {
    if (!votes_[said.round].emplace(from, said).second) return false;
  } else if (said.what == kind::tree_vote) {
    if (!branches_[said.round].votes.emplace(from, said.content.objected).second) return false;
  } else if ((stage_ != stage::voting && stage_ != stage::proposing) || !members_.contains(from) ||
             !names_members(said.content)) {
    return false;
  } else if (said.what > kind::decide) {
    if (!read_from_tree(from, said)) return false;
  } else if (said.what == kind::propose) {
    if (from != followed_ || tree_step_ != tree_step::left) return false;
    unaccepted_ = said.content;
  } else if (said.what == kind::accept) {
    if (stage_ != stage::proposing) return false;
    acceptors_.insert(from);
  } else {
    // Its leader would otherwise wait for it to accept.
    if (from != followed_ && followed_ != self_) owner_.send(followed_, said);
    decide(said.content);
  }
  review();
  return true;
}

void agreement::accept(int from, const decision& proposal) {
  own_vote_.accepted_from = members_.place_of(from) + 1;
  own_vote_.accepted = proposal;
}

void agreement::propose_if_all_voted() {
  const std::map<int, note>& votes = votes_[round_];
  decision fresh{.lost = known_losses(),
                 .objected = own_vote_.content.objected,
                 .name = own_vote_.content.name};
  const auto living = members_.size() - std::ssize(fresh.lost);
  if (std::ssize(votes) + 1 < living) return;
  const note* latest = &own_vote_;
  for (const int rank : members_.all()) {
    if (rank == self_ || owner_.is_lost(rank)) continue;
    const auto vote = votes.find(rank);
    // A voter that has gone deaf names the living. In the end it is lost itself, or they are.
    if (vote == votes.end() || !knows_of(vote->second.content.lost)) return;
    fresh.objected |= vote->second.content.objected;
    // A vote may come before the members are known, so this is where its proposal is checked.
    if (vote->second.accepted_from > latest->accepted_from && names_members(vote->second.accepted))
      latest = &vote->second;
  }
  fresh.has_majority = 2 * living > members_.size();
  propose(latest->accepted_from >= 0 ? decision{latest->accepted} : fresh);
}

void agreement::propose(const decision& proposal) {
  accept(self_, proposal);
  stage_ = stage::proposing;
  acceptors_.clear();
  for (const int rank : members_.all())
    if (rank != self_ && !owner_.is_lost(rank))
      owner_.send(rank, {kind::propose, round_, own_vote_.accepted});
}

void agreement::decide_if_all_accepted() {
  const auto living = members_.size() - std::ssize(known_losses());
  if (std::ssize(acceptors_) + 1 < living) return;
  for (const int rank : members_.all())
    if (rank != self_ && !owner_.is_lost(rank) && !acceptors_.contains(rank)) return;
  decision outcome = own_vote_.accepted;
  if (!outcome.has_majority || 2 * (std::ssize(acceptors_) + 1) > members_.size())
    return decide(std::move(outcome));
  // The majority has gone meanwhile. That is proposed anew, so that only those who are cut off with
  // this leader take it.
  outcome.lost = known_losses();
  outcome.has_majority = false;
  propose(outcome);
  if (living == 1) decide(std::move(outcome));
}

void agreement::decide(decision outcome) {
  last_ = std::move(outcome);
  stage_ = stage::decided;
  tree_step_ = tree_step::left;
  branches_.erase(round_);
  if (const auto voters = votes_.extract(round_))
    for (const auto& [rank, vote] : voters.mapped())
      if (!owner_.is_lost(rank)) owner_.send(rank, {kind::decide, round_, *last_});
  ++round_;
}

void agreement::climb() {
  const branch& below = branches_[round_];
  const std::vector<int> children = members_.children_of(self_);
  const int parent = members_.parent_of(self_);
  const auto has_all = [&](const auto& heard) {
    return std::ranges::all_of(children, [&](int child) { return heard.contains(child); });
  };
  if (tree_step_ == tree_step::gathering && has_all(below.votes)) {
    decision sum = own_vote_.content;
    sum.has_majority = true;
    for (const int child : children) sum.objected |= below.votes.at(child);
    tree_step_ = tree_step::voted;
    parent == self_ ? accept_from_tree(sum) : owner_.send(parent, {kind::tree_vote, round_, sum});
  }
  if (tree_step_ == tree_step::accepting && has_all(below.acceptors)) {
    tree_step_ = tree_step::accepted;
    parent == self_ ? decide_in_tree() : owner_.send(parent, {kind::tree_accept, round_});
  }
}

bool agreement::read_from_tree(int from, const note& said) {
  if (said.what == kind::tree_accept)
    return members_.parent_of(from) == self_ && branches_[round_].acceptors.insert(from).second;
  if (from != members_.parent_of(self_) || !said.content.lost.empty()) return false;
  const bool has_left = tree_step_ == tree_step::left;
  if (said.what == kind::tree_propose) {
    if (has_left) return true;
    if (tree_step_ != tree_step::voted) return false;
    accept_from_tree(said.content);
    return true;
  }
  if (!has_left && tree_step_ != tree_step::accepted) return false;
  // The leader whose proposal it has accepted since, or the next one, ends the round.
  if (own_vote_.accepted_from > 0) return true;
  own_vote_.accepted = said.content;
  // Its leader would otherwise wait for it to accept.
  if (has_left && followed_ != self_ && followed_ != members_.at(0))
    owner_.send(followed_, {kind::decide, round_, said.content});
  decide_in_tree();
  return true;
}

void agreement::accept_from_tree(const decision& proposal) {
  own_vote_.accepted_from = 0;
  own_vote_.accepted = proposal;
  tree_step_ = tree_step::accepting;
  tell_children(kind::tree_propose);
}

void agreement::decide_in_tree() {
  tell_children(kind::tree_decide);
  decide(own_vote_.accepted);
}

void agreement::tell_children(kind what) {
  for (const int child : members_.children_of(self_))
    if (!owner_.is_lost(child)) owner_.send(child, {what, round_, own_vote_.accepted});
}

std::optional<agreement::decision> agreement::take() {
  if (stage_ != stage::decided) return std::nullopt;
  stage_ = stage::idle;
  if (!std::ranges::binary_search(last_->lost, self_)) return last_;
  decision alone{.objected = true, .name = own_vote_.content.name};
  std::ranges::remove_copy(members_.all(), std::back_inserter(alone.lost), self_);
  std::ranges::sort(alone.lost);
  return alone;
}

}  // namespace odeon::detail
