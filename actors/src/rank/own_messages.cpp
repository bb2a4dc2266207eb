#include "odeon/actors/bulk_transfer.hpp"
#include "odeon/actors/channel.hpp"
#include "odeon/actors/message.hpp"
#include "odeon/actors/statistics.hpp"

namespace odeon::detail {
namespace {

[[maybe_unused]] const bool own_messages_are_registered =
    register_named_messages<bulk_progress, qos::channel_statistics, statistics>();

}  // namespace
}  // namespace odeon::detail
