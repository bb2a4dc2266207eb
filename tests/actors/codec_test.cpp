#include <bit>
#include <deque>
#include <forward_list>
#include <limits>
#include <random>
#include <unordered_map>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

struct point {
  bool operator==(const point&) const = default;
  std::int32_t x = 0;
  std::int32_t y = 0;
};
ODEON_MESSAGE(point, "test.codec.point")

enum class colour : std::uint8_t { red, green };

struct tree {
  bool operator==(const tree&) const = default;
  std::string label;
  std::vector<tree> children;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& f, tree& x) {
  return f(caf::meta::type_name("tree"), x.label, x.children);
}
ODEON_MESSAGE(tree, "test.codec.tree")

struct even {
  int value = 0;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& f, even& x) {
  return f(x.value, caf::meta::load_callback([&]() -> caf::error {
             return x.value % 2 == 0 ? caf::error{} : caf::sec::invalid_argument;
           }));
}

using everything =
    std::tuple<bool, std::int8_t, std::uint64_t, colour, std::string, std::u32string, point,
               std::vector<std::int16_t>, std::vector<bool>, std::vector<point>,
               std::array<std::string, 2>, std::map<std::string, std::set<int>>,
               std::unordered_map<int, std::deque<char>>, std::forward_list<int>,
               std::optional<std::pair<int, std::string>>, std::variant<std::monostate, long, tree>,
               std::vector<std::monostate>, std::chrono::milliseconds>;

class generator {
 public:
  explicit generator(std::uint64_t seed) : random_{seed} {}

  std::size_t below(std::size_t bound) { return random_() % bound; }

  template <class T>
  T make() {
    T value{};
    if constexpr (std::same_as<T, bool>) {
      value = below(2) == 0;
    } else if constexpr (detail::flat<T>) {
      const std::array<std::uint64_t, 2> bits{random_(), random_()};
      std::memcpy(static_cast<void*>(&value), bits.data(), sizeof value);
    } else if constexpr (std::same_as<T, tree>) {
      value.label = make<std::string>();
      if (below(4) == 0) value.children = make<std::vector<tree>>();
    } else if constexpr (detail::is_std_array<T> || detail::tuple_like<T>) {
      std::apply([&]<class... Ts>(Ts&... parts) { ((parts = make<Ts>()), ...); }, value);
    } else if constexpr (detail::container<T>) {
      std::vector<detail::owned_t<typename T::value_type>> elements;
      for (std::size_t left = below(5); left > 0; --left)
        elements.push_back(make<typename decltype(elements)::value_type>());
      value = T(elements.begin(), elements.end());
    } else if constexpr (detail::instance_of<T, std::optional>) {
      if (below(2) == 0) value = make<typename T::value_type>();
    } else if constexpr (detail::instance_of<T, std::variant>) {
      if (below(2) == 0) value = make<long>();
      if (below(2) == 0) value = make<tree>();
    }
    return value;
  }

 private:
  std::mt19937_64 random_;
};

template <class T>
std::vector<std::byte> encoded(const T& value, std::size_t limit = 1 << 20) {
  fabric::buffer bytes;
  detail::writer out{bytes, limit};
  detail::encode(out, value);
  return {bytes.view().begin(), bytes.view().end()};
}

template <class T>
result<T> decoded(fabric::bytes bytes) {
  return detail::attempt<T>([&] {
    detail::reader in{bytes};
    T value = detail::decode<T>(in);
    in.expect_end();
    return value;
  });
}

template <class Float, class Bits>
void check_bits_survive(std::uint64_t seed) {
  using limits = std::numeric_limits<Float>;
  std::vector<Float> values{limits::infinity(),      -limits::infinity(),  limits::quiet_NaN(),
                            limits::signaling_NaN(), limits::denorm_min(), -Float{0},
                            limits::max(),           limits::min()};
  generator random{seed};
  for (int count = 0; count < 5000; ++count) values.push_back(random.make<Float>());

  const auto as_vector = decoded<std::vector<Float>>(encoded(values)).value();
  for (std::size_t index = 0; index < values.size(); ++index) {
    const auto message = decoded<caf::message>(encoded(caf::make_message(values[index]))).value();
    const auto wanted = std::bit_cast<Bits>(values[index]);
    BOOST_REQUIRE(std::bit_cast<Bits>(as_vector.at(index)) == wanted);
    BOOST_REQUIRE(std::bit_cast<Bits>(message.template get_as<Float>(0)) == wanted);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(codec)

BOOST_AUTO_TEST_CASE(floating_point_is_bit_exact) {
  check_bits_survive<float, std::uint32_t>(1);
  check_bits_survive<double, std::uint64_t>(2);
}

BOOST_AUTO_TEST_CASE(any_value_comes_back) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    const auto value = generator{seed}.make<everything>();
    BOOST_REQUIRE_MESSAGE(decoded<everything>(encoded(value)).value() == value, "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(every_prefix_is_refused) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto bytes = encoded(generator{seed}.make<everything>());
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      // A copy of its own, so that a sanitizer sees any read past the end.
      const std::vector<std::byte> prefix{bytes.data(), bytes.data() + size};
      const auto outcome = decoded<everything>(prefix);
      BOOST_REQUIRE_MESSAGE(!outcome && outcome.error().code() == errc::malformed,
                            "seed " << seed << ", size " << size);
    }
  }
}

BOOST_AUTO_TEST_CASE(damage_gives_a_value_or_an_error_of_ours) {
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    generator random{seed};
    const auto check = [&]<class T>(const T& value) {
      auto bytes = encoded(value);
      for (int hits = 0; hits < 3; ++hits)
        bytes[random.below(bytes.size())] = random.make<std::byte>();
      const auto outcome = decoded<T>(bytes);
      refused += outcome ? 0 : 1;
      BOOST_REQUIRE_MESSAGE(outcome || outcome.error().code() != errc::exception,
                            "seed " << seed << ": " << (outcome ? "" : outcome.error().what()));
    };
    check(random.make<everything>());
    check(caf::make_message(random.make<tree>(), random.make<std::vector<double>>(),
                            caf::make_message(1, random.make<point>()),
                            caf::make_error(caf::sec::runtime_error, "why")));
  }
  BOOST_TEST(refused > 1000);
}

BOOST_AUTO_TEST_CASE(a_huge_length_allocates_nothing) {
  std::vector<std::byte> bytes(9, std::byte{0xff});
  bytes.back() = std::byte{0x7f};
  check_error(decoded<std::string>(bytes), errc::malformed, "count is larger");
  check_error(decoded<std::vector<double>>(bytes), errc::malformed, "count is larger");
  check_error(decoded<std::vector<std::monostate>>(bytes), errc::malformed, "count is larger");
  check_error(decoded<caf::message>(bytes), errc::malformed, "count is larger");
}

BOOST_AUTO_TEST_CASE(nesting_is_limited_at_both_ends) {
  tree deep;
  for (int level = 1; level < detail::max_nesting; ++level) deep = {"", {deep}};
  BOOST_TEST((decoded<tree>(encoded(deep)).value() == deep));
  deep = {"", {deep}};
  check_throws([&] { encoded(deep); }, errc::too_large, "nested more than 500");

  std::vector<std::byte> endless;
  for (int level = 0; level < 100'000; ++level)
    endless.insert(endless.end(), {std::byte{0}, std::byte{1}});
  check_error(decoded<tree>(endless), errc::too_large, "nested");
}

BOOST_AUTO_TEST_CASE(the_size_limit_is_exact) {
  BOOST_TEST(encoded(std::string(99, 'x'), 100).size() == 100U);
  check_throws([] { encoded(std::string(100, 'x'), 100); }, errc::too_large, "max_message");
}

BOOST_AUTO_TEST_CASE(a_types_own_check_is_heard) {
  BOOST_TEST(decoded<even>(encoded(even{2})).value().value == 2);
  check_error(decoded<even>(encoded(even{3})), errc::malformed, "invalid_argument");
}

BOOST_AUTO_TEST_CASE(a_duration_has_a_unit_that_caf_can_print) {
  const auto with_unit = [](std::uint32_t unit) {
    return encoded(caf::make_message(caf::duration{caf::time_unit{unit}, 1}));
  };
  BOOST_TEST(to_string(decoded<caf::message>(with_unit(5)).value()) == "(1ns)");
  for (const std::uint32_t unit : {6U, ~0U})
    check_error(decoded<caf::message>(with_unit(unit)), errc::malformed, "unknown unit");
}

BOOST_AUTO_TEST_CASE(containers_in_messages_need_no_declaration) {
  using table = std::map<std::string, std::vector<point>>;
  const table sent{{"a", {{1, 2}}}};
  const auto arrived =
      decoded<caf::message>(encoded(caf::make_message(sent, std::pair{1, 2.5}))).value();
  BOOST_REQUIRE((arrived.match_elements<table, std::pair<int, double>>()));
  BOOST_TEST((arrived.get_as<table>(0) == sent));
}

BOOST_AUTO_TEST_CASE(an_undeclared_type_is_named) {
  check_throws([] { encoded(caf::make_message(even{})); }, errc::unknown_type, "even cannot cross");
  const caf::error sent{1, caf::atom("mine"), caf::make_message(even{4})};
  BOOST_TEST((decoded<caf::error>(encoded(sent)).value() == sent));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
