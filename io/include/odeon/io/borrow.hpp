#pragma once

// `odeon::borrow`, which writes share with calls.

#include "odeon/actors/borrow.hpp"
