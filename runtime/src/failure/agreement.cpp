#include "failure/agreement.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace odeon::detail {

int agreement::leader() const {
  return *std::ranges::find_if(members_, [this](int rank) { return !owner_.is_lost(rank); });
}

std::vector<int> agreement::known_losses() const {
  std::vector<int> lost;
  std::ranges::copy_if(members_, std::back_inserter(lost),
                       [this](int rank) { return owner_.is_lost(rank); });
  std::ranges::sort(lost);
  return lost;
}

bool agreement::knows_of(const std::vector<int>& losses) const {
  return std::ranges::all_of(losses, [this](int rank) { return owner_.is_lost(rank); });
}

bool agreement::names_members(const decision& content) const {
  return std::ranges::adjacent_find(content.lost, std::greater_equal<>{}) == content.lost.end() &&
         std::ranges::all_of(content.lost,
                             [this](int rank) { return std::ranges::count(members_, rank) != 0; });
}

void agreement::begin(std::vector<int> members, bool objects, std::uint64_t name) {
  members_ = std::move(members);
  stage_ = stage::voting;
  own_vote_ = {.round = round_, .content = {.objected = objects, .name = name}};
  followed_ = -1;
  review();
}

void agreement::review() {
  if (members_.empty()) return;
  const int leads = leader();
  const int before = std::exchange(followed_, leads);
  if (leads != before) unaccepted_.reset();
  if (unaccepted_ && stage_ == stage::voting && knows_of(unaccepted_->lost)) {
    accept(leads, *std::exchange(unaccepted_, std::nullopt));
    owner_.send(leads, {kind::accept, round_});
  }
  if (leads != self_ && leads != before) {
    if (last_ && before != -1) owner_.send(leads, {kind::decide, round_ - 1, *last_});
    if (stage_ == stage::voting) {
      own_vote_.content.lost = known_losses();
      owner_.send(leads, own_vote_);
    }
  }
  if (leads != self_) return;
  if (stage_ == stage::voting) propose_if_all_voted();
  if (stage_ == stage::proposing) decide_if_all_accepted();
}

bool agreement::read(int from, const note& said) {
  if (said.what > kind::decide || said.round > round_ + (said.what == kind::vote ? 1 : 0))
    return false;
  if (said.round < round_) {
    if (said.what == kind::vote && said.round + 1 == round_)
      owner_.send(from, {kind::decide, said.round, *last_});
    return true;
  }
  if (said.what == kind::vote) {
    if (!votes_[said.round].emplace(from, said).second) return false;
  } else if ((stage_ != stage::voting && stage_ != stage::proposing) ||
             std::ranges::count(members_, from) == 0 || !names_members(said.content)) {
    return false;
  } else if (said.what == kind::propose) {
    if (from != followed_) return false;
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
  own_vote_.accepted_from = static_cast<int>(std::ranges::find(members_, from) - members_.begin());
  own_vote_.accepted = proposal;
}

void agreement::propose_if_all_voted() {
  const std::map<int, note>& votes = votes_[round_];
  decision fresh{.lost = known_losses(),
                 .objected = own_vote_.content.objected,
                 .name = own_vote_.content.name};
  const std::size_t living = members_.size() - fresh.lost.size();
  if (votes.size() + 1 < living) return;
  const note* latest = &own_vote_;
  for (const int rank : members_) {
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
  for (const int rank : members_)
    if (rank != self_ && !owner_.is_lost(rank))
      owner_.send(rank, {kind::propose, round_, own_vote_.accepted});
}

void agreement::decide_if_all_accepted() {
  const std::size_t living = members_.size() - known_losses().size();
  if (acceptors_.size() + 1 < living) return;
  for (const int rank : members_)
    if (rank != self_ && !owner_.is_lost(rank) && !acceptors_.contains(rank)) return;
  decision outcome = own_vote_.accepted;
  if (!outcome.has_majority || 2 * (acceptors_.size() + 1) > members_.size())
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
  if (const auto voters = votes_.extract(round_))
    for (const auto& [rank, vote] : voters.mapped())
      if (!owner_.is_lost(rank)) owner_.send(rank, {kind::decide, round_, *last_});
  ++round_;
}

std::optional<agreement::decision> agreement::take() {
  if (stage_ != stage::decided) return std::nullopt;
  stage_ = stage::idle;
  if (!std::ranges::binary_search(last_->lost, self_)) return last_;
  decision alone{.lost = members_, .objected = true, .name = own_vote_.content.name};
  std::erase(alone.lost, self_);
  std::ranges::sort(alone.lost);
  return alone;
}

}  // namespace odeon::detail
