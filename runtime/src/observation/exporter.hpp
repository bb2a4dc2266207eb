#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>

struct mg_connection;
struct mg_context;

namespace odeon::detail {

/// Answers `/metrics` and `/health` over HTTP. All its threads start with it, and take no signal.
///
/// It drives CivetWeb, the server of prometheus-cpp, itself: `prometheus::Exposer` has no way to
/// answer with any status but 200.
class exporter {
 public:
  struct health {
    bool is_good;
    std::string_view word;
  };

  /// Those threads call them.
  struct sources {
    std::function<std::string()> metrics;
    std::function<health()> state;
  };

  /// Listens `offset` ports above `host_port`, or at any free one if that port is 0. Throws if it
  /// cannot.
  exporter(std::string_view host_port, int offset, sources given);
  exporter(const exporter&) = delete;
  exporter& operator=(const exporter&) = delete;
  ~exporter();

  [[nodiscard]] std::string address() const { return host_ + ':' + std::to_string(port_); }

 private:
  void start();
  int answer(mg_connection* connection) const;

  sources sources_;
  std::string host_;
  int port_ = 0;
  std::mutex complaint_lock_;
  std::string first_complaint_;
  mg_context* server_ = nullptr;
};

}  // namespace odeon::detail
