#include "odeon/fabric/detail/base/attempt.hpp"

namespace odeon::detail {

error to_error(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const error& failure) {
    return failure;
  } catch (const std::exception& other) {
    return {errc::exception, other.what()};
  } catch (...) {
    return {errc::exception, "an exception that is no std::exception"};
  }
}

}  // namespace odeon::detail
