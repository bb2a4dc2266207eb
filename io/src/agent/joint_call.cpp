#include "agent/joint_call.hpp"

namespace odeon::io::detail {
namespace {

joint_call join(joint_call all, const joint_call& more) {
  if (all.difference.empty()) all.difference = more.difference;
  if (all.difference.empty() && all.call != more.call)
    all.difference = fmt::format("rank {} calls {}, but rank {} calls {}", all.rank, all.call,
                                 more.rank, more.call);
  all.trouble.add(more.trouble);
  all.moves_data |= more.moves_data;
  all.closes |= more.closes;
  for (const auto& [id, theirs] : more.demands) {
    demand& sum = all.demands[id];
    cover(sum.shape, theirs.shape);
    cover(sum.read_reach, theirs.read_reach);
    sum.has_same |= theirs.has_same;
    sum.has_writes |= theirs.has_writes;
  }
  return all;
}

}  // namespace

task<joint_call> agree(site& here, joint_call& own) {
  // A rank is lost, or has closed the file alone.
  if (here.ending) throw error{*here.ending};
  own.rank = here.rank();
  own.trouble.add(here.failure);
  joint_call all = co_await here.talk.allreduce(own, &join);
  if (!all.difference.empty()) {
    // A rank has then taken on writes that it cannot make.
    fault apart{errc::misuse, all.difference, all.moves_data};
    apart.add(all.trouble);
    all.trouble = apart;
    if (all.closes && !here.ending) here.ending = apart.as_error();
  }
  here.note(all.trouble);
  co_return all;
}

}  // namespace odeon::io::detail
