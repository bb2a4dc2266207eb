#pragma once

// The runtime, with HDF5 files and checkpoints. Link odeon::io.

#include "odeon/io/checkpoint.hpp"
#include "odeon/io/file.hpp"
#include "odeon/io/recover.hpp"
#include "odeon/io/storage.hpp"
#include "odeon/odeon.hpp"
