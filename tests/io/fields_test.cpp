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
    return visit(caf::meta::type_name("counter"), it.count_, it.step_);
  }

  std::uint16_t step_ = 0;
  std::uint16_t count_ = 0;
};

/// The same for a `Layout` that is no open struct, or that holds one.
template <class Layout>
struct version {
  Layout held{};
};
template <class Layout>
constexpr const char* odeon_message_name(detail::declaration<version<Layout>>) {
  return "test.version";
}

/// Has a constructor, and an `inspect` in either order.
template <bool IsSwapped>
struct constructed_motion {
  constructed_motion() : dt{1}, mass{2} {}

  double dt;
  std::int32_t steps = 0;
  double mass;
};
template <class Inspector, bool IsSwapped>
auto inspect(Inspector& visit, constructed_motion<IsSwapped>& it) {
  return IsSwapped ? visit(it.mass, it.steps, it.dt) : visit(it.dt, it.steps, it.mass);
}
template <bool IsSwapped>
constexpr const char* odeon_message_name(detail::declaration<constructed_motion<IsSwapped>>) {
  return "test.constructed_motion";
}

template <class Motion>
struct plain_heir : Motion {
  double charge = 0;
};

/// Its `inspect` follows the order of its base's members.
template <class Motion>
struct inspected_heir : Motion {
  std::string label;
};
template <class Inspector, class Motion>
auto inspect(Inspector& visit, inspected_heir<Motion>& it) {
  auto& [first, second] = static_cast<Motion&>(it);
  return visit(first, second, it.label);
}
template <class Motion>
constexpr const char* odeon_message_name(detail::declaration<inspected_heir<Motion>>) {
  return "test.inspected_heir";
}

/// Only clang can tell the `Motion`s of these apart.
template <class Motion>
class plain_class {
  [[maybe_unused]] Motion inner_;
  [[maybe_unused]] std::array<float, 2> place_{};
};
template <class Motion>
class inspected_class {
  template <class Inspector>
  friend auto inspect(Inspector& visit, inspected_class& it) {
    auto& [first, second] = it.inner_;
    return visit(first, second);
  }

  Motion inner_;
};
template <class Motion>
constexpr const char* odeon_message_name(detail::declaration<inspected_class<Motion>>) {
  return "test.inspected_class";
}

#ifdef __clang__
constexpr bool is_clang = true;
#else
constexpr bool is_clang = false;
#endif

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

/// A `branch`, as each compiler describes it.
constexpr const char* branch_by_gcc = R"(: struct
 inner.mass: float64
 children: list
  []: enclosing struct
 leaf: optional
  []: variant
   : struct
    @2: uint16
    @1: uint16
   : struct
    bits: struct
     : uint32
     : uint32
     {}: inherited members
    either: 4 bytes
     {}: inherited members
    more: 16 bytes
     {}: inherited members
      dt: float64
      mass: float64
)";
constexpr const char* branch_by_clang = R"(: struct
 inner.mass: float64
 children: list
  []: enclosing struct
 leaf: optional
  []: variant
   : struct
    count_@2: uint16
    step_@1: uint16
   : struct
    bits: struct
     : uint32
     : uint32
     {}: all members
      low: uint32
      high: uint32
    either: 4 bytes
     {}: all members
      whole: int32
      real: float32
    more: 16 bytes
     {}: all members
      dt: float64
      mass: float64
)";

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

  /// For two types that differ in the order of `dt` and `mass`, whose names start with `prefix`.
  template <class Saved, class Swapped>
  void check_swap(const std::string& prefix) {
    std::filesystem::remove(path);
    BOOST_TEST(!restore_as<Saved>().value());
    BOOST_TEST(restore_as<Saved>().value());
    check_error(restore_as<Swapped>(), errc::refused,
                fmt::format(R"("{0}dt" (float64) where this program's has "{0}mass")", prefix));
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

BOOST_AUTO_TEST_CASE(so_is_another_order_of_inspect_in_a_type_with_a_constructor) {
  BOOST_TEST(!restore_as<constructed_motion<false>>().value());
  BOOST_TEST(restore_as<constructed_motion<false>>().value());
  check_error(restore_as<constructed_motion<true>>(), errc::refused,
              is_clang ? R"("dt" (float64) where this program's has "mass" (float64))"
                       : R"("#1" (float64 number 1 in memory) where this program's has )"
                         R"("#1" (float64 number 2 in memory))");
}

BOOST_AUTO_TEST_CASE(so_is_another_layout_of_a_base_class) {
  check_swap<version<plain_heir<motion>>, version<plain_heir<swapped_motion>>>("held.");
  check_swap<inspected_heir<motion>, inspected_heir<swapped_motion>>("");
}

BOOST_AUTO_TEST_CASE(so_is_another_layout_of_private_members,
                     *boost::unit_test::precondition([](boost::unit_test::test_unit_id) {
                       boost::test_tools::assertion_result can_run{is_clang};
                       can_run.message() << "only clang gives the names of private members";
                       return can_run;
                     })) {
  check_swap<version<plain_class<motion>>, version<plain_class<swapped_motion>>>("held.inner_.");
  check_swap<inspected_class<motion>, inspected_class<swapped_motion>>("inner_.");
}

// CI runs this with g++ and with clang, so each restores what the other has saved.
BOOST_AUTO_TEST_CASE(every_compiler_takes_the_description_that_the_other_gives) {
  const std::string rest = fmt::format(R"(    switches: array of 3
     []: bool
    code: enum of {} bits
    phase: complex of float64
    age: int64 in units of 1/1000 s
)",
                                       8 * sizeof(errc));
  const std::vector<detail::field> own = detail::field_lister::fields_of<branch>();
  BOOST_TEST(io::detail::text_of_fields(own) ==
             (is_clang ? branch_by_clang : branch_by_gcc) + rest);
  for (const char* stored : {branch_by_gcc, branch_by_clang})
    BOOST_TEST(io::detail::first_difference(stored + rest, own).value_or("") == "");
}

BOOST_AUTO_TEST_CASE(a_name_that_one_compiler_does_not_give_is_no_difference) {
  const std::vector<detail::field> own = detail::field_lister::fields_of<body<motion>>();
  const std::string nameless = ": struct\n : int32\n : array of 2\n  []: struct\n   : float64\n";
  BOOST_TEST(!io::detail::first_difference(nameless + "   : float64\n", own));
  for (const char* damaged :
       {"", " : int32\n", ": struct\n id@x: int32\n", ": struct\n  id: int32\n", ": struct\n id\n"})
    check_throws([&] { io::detail::first_difference(damaged, own); }, errc::io_failure, "damaged");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
