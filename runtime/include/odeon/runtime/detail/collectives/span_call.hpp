#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "odeon/personas/detail/futures/temporaries.hpp"
#include "odeon/runtime/detail/collectives/collective.hpp"
#include "odeon/runtime/detail/collectives/combiner.hpp"
#include "odeon/runtime/ops.hpp"

namespace odeon::detail {

template <class Range>
concept flat_array = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                     !std::is_array_v<std::ranges::range_value_t<Range>>;

/// The arguments of a collective on spans, without their types.
struct span_call {
  // g++ would clear an aggregate with `rep stos`, which takes a tenth of a short collective's time.
  span_call(const collective_signature& agreed, std::size_t each, fabric::bytes from,
            std::span<std::byte> to) noexcept
      : signature{agreed}, element_size{each}, input{from}, output{to} {}

  template <class Input, class Output>
  static span_call of(collective_kind kind, Input&& input, Output&& output, int root = 0) {
    static_assert(flat_array<Input> && flat_array<Output>,
                  "this collective takes contiguous arrays of one dimension, such as a std::span. "
                  "A std::vector<bool> is none, and a single value goes to the call without _into");
    static_assert(std::ranges::borrowed_range<Input> && std::ranges::borrowed_range<Output>,
                  "this collective borrows its arrays: give it a variable or a std::span, and no "
                  "temporary");
    using element = std::ranges::range_value_t<Output>;
    static_assert(std::is_same_v<element, std::ranges::range_value_t<Input>>,
                  "a collective's input and output must have elements of one type");
    static_assert(std::is_trivially_copyable_v<element> && !std::is_pointer_v<element>,
                  "a collective on spans needs trivially copyable elements that are not pointers");
    static_assert(!std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<Output>>>,
                  "a collective's output must not be const");
    return {
        {kind, 0, type_hash<element>(), root},
        sizeof(element),
        std::as_bytes(std::span{std::ranges::data(input), std::ranges::size(input)}),
        std::as_writable_bytes(std::span{std::ranges::data(output), std::ranges::size(output)})};
  }

  template <class Input, class Output, class Operation>
  static span_call reducing(collective_kind kind, Input&& input, Output&& output,
                            Operation&& operation, int root = 0) {
    refuse_miscompiled_temporaries<Operation>();
    span_call call = of(kind, std::forward<Input>(input), std::forward<Output>(output), root);
    call.signature.operation = operation_number<std::decay_t<Operation>>;
    call.operation = combiner{std::type_identity<std::ranges::range_value_t<Output>>{},
                              std::forward<Operation>(operation)};
    return call;
  }

  span_call&& cut(std::span<const std::size_t> of_input,
                  std::span<const std::size_t> of_output) && noexcept {
    input_counts = of_input;
    output_counts = of_output;
    return std::move(*this);
  }

  collective_signature signature;
  std::size_t element_size;
  fabric::bytes input;
  std::span<std::byte> output;
  /// Of a call with variable counts: how its input or its output is cut. They are read at once.
  std::span<const std::size_t> input_counts;
  std::span<const std::size_t> output_counts;
  combiner operation;
};

}  // namespace odeon::detail
