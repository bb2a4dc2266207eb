#pragma once

#include <civetweb.h>

#include <array>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

/// Looking at a service from outside, as a monitor does.
namespace odeon::test {

struct page {
  int status = 0;
  std::string body;
};

/// Throws if nothing answers at `HOST:PORT`.
inline page fetch(const std::string& address, const char* path, const char* method = "GET") {
  const std::size_t colon = address.rfind(':');
  std::array<char, 4096> block{};
  mg_connection* call =
      mg_download(address.substr(0, colon).c_str(), std::stoi(address.substr(colon + 1)), 0,
                  block.data(), block.size(), "%s %s HTTP/1.0\r\n\r\n", method, path);
  if (call == nullptr) throw std::runtime_error{address + ": " + block.data()};
  page got{mg_get_response_info(call)->status_code, {}};
  for (int count = 0; (count = mg_read(call, block.data(), block.size())) > 0;)
    got.body.append(block.data(), static_cast<std::size_t>(count));
  mg_close_connection(call);
  return got;
}

/// For what announces no change. Throws after a minute.
template <class Condition>
void await(Condition holds) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!holds()) {
    if (std::chrono::steady_clock::now() > limit) throw std::runtime_error{"waited in vain"};
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
}

}  // namespace odeon::test
