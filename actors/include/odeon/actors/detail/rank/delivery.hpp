#pragma once

// What the layer above calls for channels, tagged messages and bulk transfers. Any thread may.

#include <functional>
#include <memory>
#include <vector>

#include "odeon/actors/bulk_transfer.hpp"
#include "odeon/actors/channel.hpp"
#include "odeon/actors/detail/transfers/subscriber.hpp"

namespace odeon::detail {

class peer_link;
class actor_rank;

using channel_policy = std::function<result<>(int rank, const qos::attributes& settings)>;

result<> register_qos(actor_rank& host, qos::component added);
void set_channel_policy(actor_rank& host, channel_policy policy);
void open_channel(actor_rank& host, int rank, const qos::attributes& wanted,
                  completion<channel> done);
std::vector<channel> open_channels(actor_rank& host);
std::uint64_t count_resends(actor_rank& host);

subscription subscribe(actor_rank& host, tag label, std::unique_ptr<subscriber> listener);
/// It takes credit without asking.
void send_tagged(actor_rank& host, peer_link& link, tag label, fabric::bytes payload);

/// To that rank's subscription, on an ACK channel that the program does not see. The channel sets
/// no limit, so the two ends must bound what is on its way.
void send_for_io(actor_rank& host, int rank, tag label, fabric::buffer payload,
                 completion<void> done);

bulk_transfer send_bulk(actor_rank& host, int rank, tag label, fabric::bytes data,
                        const bulk_options& options);
bulk_transfer receive_bulk(actor_rank& host, int rank, tag label, std::span<std::byte> into);

}  // namespace odeon::detail
