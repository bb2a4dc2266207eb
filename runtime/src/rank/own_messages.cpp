#include "odeon/actors/message.hpp"
#include "odeon/runtime/array_index.hpp"
#include "odeon/runtime/detail/tasks/queued_task.hpp"
#include "odeon/runtime/status.hpp"

namespace odeon::detail {
namespace {

[[maybe_unused]] const bool own_messages_are_registered =
    register_named_messages<array_index, task_ticket, peer_status, channel_status, rank_totals,
                            rank_status, published_status, job_status>();

}  // namespace
}  // namespace odeon::detail
