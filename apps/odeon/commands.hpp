#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "odeon/runtime/config.hpp"

/// The subcommands of `odeon`. Each returns its exit status, or throws.
namespace odeon::command {

/// `words` are the program's name, then its arguments. `given` names the settings that the user has
/// set: the program may have defaults of its own for the others.
int run(int ranks, const config& settings, const std::vector<std::string_view>& given,
        const std::vector<std::string>& words);

int info(int ranks, const config& settings);

/// Finishes a flush of that HDF5 file which was cut short.
int recover(const std::string& path);

/// Makes a key file for a service, and never replaces one.
int keygen(const std::string& path);

/// Writes the files of starter/ into a folder that is new or empty.
int new_project(const std::string& folder);

/// Becomes the program of that name beside `odeon`, and returns only if it cannot.
int become(const std::string& name, const std::vector<std::string>& arguments);

}  // namespace odeon::command
