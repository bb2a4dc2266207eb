#include "observation/exporter.hpp"

#include <civetweb.h>
#include <fmt/format.h>

#include <array>
#include <future>

#include "launch/this_process.hpp"
#include "odeon/fabric/host_port.hpp"

namespace odeon::detail {
namespace {

int send_page(mg_connection* connection, int status, std::string_view body) {
  mg_printf(connection,
            "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
            "Content-Length: %zu\r\nConnection: close\r\n\r\n",
            status, mg_get_response_code_text(connection, status), body.size());
  if (std::string_view{mg_get_request_info(connection)->request_method} != "HEAD")
    mg_write(connection, body.data(), body.size());
  return status;
}

exporter& owner_of(const mg_connection* connection) {
  return *static_cast<exporter*>(mg_get_user_data(mg_get_context(connection)));
}

}  // namespace

exporter::exporter(std::string_view host_port, int offset, sources given)
    : sources_{std::move(given)} {
  const result<std::vector<std::string>> numeric = fabric::resolve(host_port);
  if (!numeric)
    throw error{numeric.error().code(),
                fmt::format("the setting metrics: {}", numeric.error().what())};
  const std::string& first = numeric->front();
  host_ = first.substr(0, first.rfind(':'));
  port_ = std::stoi(first.substr(host_.size() + 1));
  if (port_ != 0) port_ += offset;
  if (port_ > 0xffff)
    throw error{errc::invalid_argument,
                fmt::format("the setting metrics leaves this rank no port: {}", address())};
  start();
}

void exporter::start() {
  mg_callbacks callbacks{};
  callbacks.begin_request = [](mg_connection* connection) {
    return owner_of(connection).answer(connection);
  };
  callbacks.log_message = [](const mg_connection* connection, const char* text) {
    exporter& self = owner_of(connection);
    const std::lock_guard guard{self.complaint_lock_};
    if (self.first_complaint_.empty()) self.first_complaint_ = text;
    return 1;
  };
  // A caller that says nothing holds one of the threads until the timeout.
  const std::string where = address();
  std::array<const char*, 7> options{"listening_ports",    where.c_str(), "num_threads", "4",
                                     "request_timeout_ms", "5000",        nullptr};

  const signals_blocked for_its_threads;
  server_ = mg_start(&callbacks, this, options.data());
  if (server_ == nullptr)
    throw error{errc::unavailable,
                fmt::format("cannot serve metrics at {}: {}", where, first_complaint_)};
  mg_server_port bound{};
  if (mg_get_server_ports(server_, 1, &bound) == 1) port_ = bound.port;
}

exporter::~exporter() {
  // CivetWeb 1.15 sleeps for up to two seconds before it sees that it is to stop, unless somebody
  // calls.
  const std::future<void> stopped = std::async(std::launch::async, mg_stop, server_);
  const std::string host = host_.starts_with('[') ? host_.substr(1, host_.size() - 2) : host_;
  while (stopped.wait_for(std::chrono::milliseconds{5}) == std::future_status::timeout)
    if (mg_connection* call = mg_connect_client(host.c_str(), port_, 0, nullptr, 0))
      mg_close_connection(call);
}

int exporter::answer(mg_connection* connection) const {
  const mg_request_info& request = *mg_get_request_info(connection);
  const std::string_view method = request.request_method;
  const std::string_view path = request.local_uri != nullptr ? request.local_uri : "";
  if (method != "GET" && method != "HEAD") return send_page(connection, 405, "only GET and HEAD\n");
  try {
    if (path == "/metrics") return send_page(connection, 200, sources_.metrics());
    if (path != "/health") return send_page(connection, 404, "only /metrics and /health\n");
    const health now = sources_.state();
    return send_page(connection, now.is_good ? 200 : 503, fmt::format("{}\n", now.word));
  } catch (const std::exception& failure) {
    return send_page(connection, 500, fmt::format("{}\n", failure.what()));
  }
}

}  // namespace odeon::detail
