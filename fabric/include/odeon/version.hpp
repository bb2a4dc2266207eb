#pragma once

#if __cplusplus < 202002L
#error "Odeon needs C++20: compile with -std=c++20"
#endif

/// The version of these headers. The build reads it from here.
#define ODEON_VERSION "0.1.0"
