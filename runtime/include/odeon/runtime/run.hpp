#pragma once

#include <functional>

#include "odeon/personas/task.hpp"

namespace odeon {

class runtime;
struct config;

/// What each rank runs, on its master persona. It returns the rank's exit status.
using application = std::function<task<int>(runtime&)>;

/// Joins the job that started this process, runs `app`, and returns its status once every rank has
/// finished. The calling thread is worker 0. Settings come from the environment.
///
/// If the job fails, or an exception leaves `app`, this prints why and ends the process with status
/// 1 instead of returning.
int run(int argc, char** argv, const application& app);
/// The same, with the program's own defaults for the settings that its user has not given.
int run(int argc, char** argv, const application& app, const config& defaults);

}  // namespace odeon
