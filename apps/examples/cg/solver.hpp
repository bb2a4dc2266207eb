#pragma once

#include <odeon/odeon.hpp>

#include "iteration.hpp"

namespace cg {

/// Sets up the exchange of a matrix's halo. Collective over the team that shares the matrix.
odeon::task<odeon::neighbor_exchange<double>> connect(odeon::team ranks,
                                                      const local_matrix& matrix);

/// Collective. Every rank gets the same ending, iterations and residual.
odeon::task<solution> solve(odeon::team ranks, odeon::neighbor_exchange<double> neighbors,
                            local_matrix& matrix, limits chosen);

}  // namespace cg
