#pragma once

// All that a program needs: CAF and Odeon's runtime.

#include <caf/all.hpp>

#include "odeon/actors/borrow.hpp"
#include "odeon/actors/errors.hpp"
#include "odeon/actors/in_actor.hpp"
#include "odeon/actors/message.hpp"
#include "odeon/actors/statistics.hpp"
#include "odeon/personas/future.hpp"
#include "odeon/personas/on.hpp"
#include "odeon/personas/options.hpp"
#include "odeon/personas/persona.hpp"
#include "odeon/personas/promise.hpp"
#include "odeon/personas/task.hpp"
#include "odeon/personas/when_all.hpp"
#include "odeon/runtime/actor_array.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/dist.hpp"
#include "odeon/runtime/membership.hpp"
#include "odeon/runtime/run.hpp"
#include "odeon/runtime/runtime.hpp"
#include "odeon/runtime/status.hpp"
#include "odeon/runtime/supervisor.hpp"
#include "odeon/runtime/team.hpp"
