// A checkpoint describes its types, and is restored only into the same layout.

#include <map>

#include "checkpoint/stored_fields.hpp"
#include "io/one_file.hpp"

namespace odeon::test {
namespace {

struct motion {
  double dt = 0;
  double mass = 0;
};
struct swapped_motion {
  double mass = 0;
  double dt = 0;
};
struct retyped_motion {
  double dt = 0;
  std::int64_t mass = 0;
};
struct longer_motion {
  double dt = 0;
  double mass = 0;
  float drag = 0;
};

/// Stands for one type in several versions of a program, as its name is the same for all.
template <class Motion>
struct body {
  int id = 0;
  Motion path[2]{};
};
template <class Motion>
constexpr const char* odeon_message_name(detail::declaration<body<Motion>>) {
  return "test.body";
}

template <class Motion, bool IsSwapped = false>
struct swarm {
  std::string first;
  std::string second;
  std::map<int, body<Motion>> bodies;
};
template <class Motion, bool IsSwapped>
constexpr const char* odeon_message_name(detail::declaration<swarm<Motion, IsSwapped>>) {
  return "test.swarm";
}
template <class Inspector, class Motion, bool IsSwapped>
auto inspect(Inspector& visit, swarm<Motion, IsSwapped>& it) {
  return IsSwapped ? visit(it.second, it.first, it.bodies) : visit(it.first, it.second, it.bodies);
}

class sealed_counter {
  template <class Inspector>
  friend auto inspect(Inspector& visit, sealed_counter& it) {
    return visit(caf::meta::type_name("counter"), it.count_);
  }

  std::uint16_t count_ = 0;
};

struct flags {
  unsigned low : 3;
  unsigned high : 5;
};
struct overlaid {
  union {
    int whole;
    float real;
  };
};
struct derived_motion : motion {};
struct oddities {
  flags bits;
  overlaid either;
  derived_motion more;
  std::array<bool, 3> switches;
  errc code;
  std::complex<double> phase;
  std::chrono::milliseconds age;
};
ODEON_MESSAGE(oddities, "test.oddities")

struct branch {
  motion inner;
  std::vector<branch> children;
  std::optional<std::variant<sealed_counter, oddities>> leaf;
  std::unique_ptr<int> unsaved;
};
template <class Inspector>
auto inspect(Inspector& visit, branch& it) {
  return visit(it.inner.mass, it.children, it.leaf);
}

template <class T>
caf::behavior stay(element<T>*) {
  return {[](caf::get_atom) {}};
}

struct described_checkpoint : one_file {
  /// Restores a `T`, as a `dist` or in an array, or saves one if there is no file.
  template <class T, bool IsArray = false>
  result<bool> restore_as() {
    result<bool> outcome = false;
    simulate(2, [&](runtime& rt) -> task<> {
      dist<T> value{rt.world()};
      io::checkpoint saved{rt, path, ""};
      if constexpr (IsArray) {
        saved.add("state", co_await actor_array::create<T>(rt, 2, by_block, stay<T>));
      } else {
        saved.add("state", value);
      }
      const future<bool> restoring = start(saved.restore());
      const result<bool> own = co_await restoring.result();
      if (own && !*own) co_await saved.save();
      outcome = own;
    });
    return outcome;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checkpoint_fields, described_checkpoint)

BOOST_AUTO_TEST_CASE(a_plain_struct_of_another_layout_is_refused_by_its_field) {
  BOOST_TEST(!restore_as<body<motion>>().value());
  BOOST_TEST(restore_as<body<motion>>().value());
  check_error(restore_as<body<swapped_motion>>(), errc::refused,
              R"-(its state has the field "path[].dt" (float64) where this program's has )-"
              R"-("path[].mass" (float64))-");
  check_error(restore_as<body<retyped_motion>>(), errc::refused, R"-("path[].mass" (int64))-");
  check_error(restore_as<body<longer_motion>>(), errc::refused, R"(no field "path[].drag")");
}

BOOST_AUTO_TEST_CASE(so_is_a_type_with_inspect_in_an_array) {
  BOOST_TEST(!(restore_as<swarm<longer_motion>, true>().value()));
  BOOST_TEST((restore_as<swarm<longer_motion>, true>().value()));
  check_error(restore_as<swarm<longer_motion, true>, true>(), errc::refused,
              R"(the field "first" (list) where this program's has "second")");
  check_error(restore_as<swarm<motion>, true>(), errc::refused,
              R"(the field "bodies[].#2.path[].drag" (float32), which this program's lacks)");
}

// CI runs this with g++ and with clang, so each restores what the other has saved.
BOOST_AUTO_TEST_CASE(every_compiler_describes_a_type_alike) {
  BOOST_TEST(io::detail::text_of_fields(detail::field_lister::fields_of<branch>()) ==
             fmt::format(R"(: struct
 inner.mass: float64
 children: list
  []: enclosing struct
 leaf: optional
  []: variant
   : struct
    : uint16
   : struct
    bits: struct
     : uint32
     : uint32
    either: 4 bytes
    more: 16 bytes
    switches: array of 3
     []: bool
    code: enum of {} bits
    phase: complex of float64
    age: int64 in units of 1/1000 s
)",
                         8 * sizeof(errc)));
}

BOOST_AUTO_TEST_CASE(a_name_that_one_compiler_does_not_give_is_no_difference) {
  const std::vector<detail::field> own = detail::field_lister::fields_of<body<motion>>();
  const std::string nameless = ": struct\n : int32\n : array of 2\n  []: struct\n   : float64\n";
  BOOST_TEST(!io::detail::first_difference(nameless + "   : float64\n", own));
  for (const char* damaged : {"", " : int32\n", ": struct\n  id: int32\n", ": struct\n id\n"})
    check_throws([&] { io::detail::first_difference(damaged, own); }, errc::io_failure, "damaged");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
