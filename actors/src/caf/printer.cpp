// Takes the place of CAF's printer, and so the messages that `aout` sends.

#include "caf/printer.hpp"

#include <caf/actor_ostream.hpp>
#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/group_manager.hpp>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <unordered_map>

#include "odeon/fabric/error.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::detail {
namespace {

class printer final : public caf::event_based_actor {
 public:
  using event_based_actor::event_based_actor;

  [[nodiscard]] const char* name() const override { return "aout"; }

  caf::behavior make_behavior() override {
    return {[this](caf::add_atom, caf::actor_id author, const std::string& text) {
              lines_[author] += text;
              if (text.ends_with('\n')) print(author);
            },
            [this](caf::flush_atom, caf::actor_id author) { print(author); },
            [this](caf::delete_atom, caf::actor_id author) {
              print(author);
              redirected_.erase(author);
            },
            [this](caf::redirect_atom, const std::string& path, int flags) {
              for_all_ = open(path, flags);
            },
            [this](caf::redirect_atom, caf::actor_id author, const std::string& path, int flags) {
              redirected_[author] = open(path, flags);
            }};
  }

 private:
  using sink = std::function<void(const std::string&)>;

  /// As in CAF, a path that starts with a colon names a local group, and an empty one is none.
  sink open(const std::string& path, int flags) {
    if (path.empty()) return {};
    if (path.starts_with(':'))
      return [this, path, readers = system().groups().get_local(path)](const std::string& line) {
        send(readers, path, line);
      };
    const auto mode = (flags & caf::actor_ostream::append) != 0 ? std::ios::app : std::ios::out;
    std::ofstream& file = files_.try_emplace(path, path, mode).first->second;
    return [&file, path](const std::string& line) {
      if (!(file << line << std::flush))
        throw error{errc::io_failure, "cannot write to " + fabric::in_quotes(path)};
    };
  }

  void print(caf::actor_id author) {
    const auto line = lines_.extract(author);
    if (!line) return;
    const auto own = redirected_.find(author);
    if (const sink& to = own != redirected_.end() && own->second ? own->second : for_all_)
      return to(line.mapped());
    // CAF's own complaints start like this, and are not results.
    (line.mapped().starts_with("*** ") ? std::cerr : std::cout) << line.mapped() << std::flush;
  }

  std::unordered_map<caf::actor_id, std::string> lines_;
  std::map<std::string, std::ofstream> files_;
  std::unordered_map<caf::actor_id, sink> redirected_;
  sink for_all_;
};

}  // namespace

caf::actor spawn_printer(caf::actor_system& system) {
  return system.spawn<printer, caf::hidden + caf::lazy_init>();
}

}  // namespace odeon::detail
