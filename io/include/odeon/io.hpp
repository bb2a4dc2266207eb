#pragma once

// Two-phase reads and writes of HDF5 files. Link odeon::io.

#include "odeon/io/file.hpp"
#include "odeon/io/recover.hpp"
#include "odeon/io/storage.hpp"
