#pragma once

#include <cstdlib>
#include <string>
#include <utility>

namespace odeon::test {

/// Sets an environment variable, and unsets it again.
class scoped_variable {
 public:
  scoped_variable(std::string name, const std::string& value) : name_{std::move(name)} {
    ::setenv(name_.c_str(), value.c_str(), 1);
  }
  scoped_variable(const scoped_variable&) = delete;
  scoped_variable& operator=(const scoped_variable&) = delete;
  ~scoped_variable() { ::unsetenv(name_.c_str()); }

 private:
  std::string name_;
};

}  // namespace odeon::test
