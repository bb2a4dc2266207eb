// Errors that libfabric gives again and again, played by a mock under a clock of its own.

#include <rdma/fi_errno.h>

#include <boost/test/unit_test.hpp>
#include <optional>
#include <string>

#include "fuzz/mock_provider.hpp"

namespace odeon::fabric::test {
namespace {

using namespace std::chrono_literals;

/// An endpoint whose one peer never answers. Its patience is endless, as a rank's is, so silence
/// alone loses nobody.
struct mocked_endpoint {
  mocked_endpoint() {
    provider.on_send = [](fuzz::mock_provider::address, bytes) {};
    here->subscribe(label, news);
  }
  // Closing waits for receipts, which would never come.
  ~mocked_endpoint() { provider.tick = 60ms; }

  static endpoint_options options() {
    endpoint_options chosen;
    chosen.transports = {"ofi:mock"};
    chosen.patience = duration::max();
    chosen.reach_timeout = 10s;
    return chosen;
  }

  /// Posts to the peer, and gives the cause if that is lost within `time`.
  std::optional<std::string> loss_within(duration time) {
    here->post(peer, label, bytes{}).value();
    for (const time_point end = provider.now + time; provider.now < end; provider.now += 10ms) {
      // Only a wait makes the next poll read the clock for certain.
      here->wait(duration::zero());
      here->progress();
      if (const auto loss = news.pop()) return loss->status.error().what();
    }
    return std::nullopt;
  }

  void check_loss_names(const std::string& call) {
    BOOST_TEST(!loss_within(5s));
    const std::string cause = loss_within(10s).value_or("the peer is not lost");
    BOOST_TEST((cause.find(call) != cause.npos && cause.ends_with("the mock refuses")), cause);
  }

  static constexpr tag label = 7;
  fuzz::mock_provider provider{false};
  completion_queue news;
  std::unique_ptr<endpoint> here = endpoint::open(options()).value();
  peer_id peer = here->add_peer(fuzz::mock_provider::address_of(1, *here)).value();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(lasting_errors, mocked_endpoint)

BOOST_AUTO_TEST_CASE(sends_that_fail_lose_the_peer) {
  provider.refusal = -FI_EIO;
  check_loss_names("fi_send");
}

BOOST_AUTO_TEST_CASE(receives_that_fail_lose_the_peer) {
  provider.receive_refusal = -FI_EIO;
  // The endpoint posts a receive only after one has completed.
  provider.arrive({});
  check_loss_names("fi_recv");
}

BOOST_AUTO_TEST_CASE(a_completion_queue_that_fails_loses_the_peer) {
  provider.queue_refusal = -FI_EIO;
  check_loss_names("fi_cq_read");
}

BOOST_AUTO_TEST_CASE(errors_that_pass_and_a_provider_that_is_only_busy_lose_nobody) {
  provider.arrive({});
  for (const int code : {-FI_EIO, 0, -FI_EIO, -FI_EAGAIN}) {
    provider.refusal = provider.receive_refusal = provider.queue_refusal = code;
    BOOST_TEST(!loss_within(code == -FI_EIO ? 6s : 60s), "code " << code);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
