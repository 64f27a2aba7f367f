#pragma once

#include "examples/inverse_heat/plate.hpp"

namespace inverse_heat {

/// Moves the conductivity to one that gives the measured temperatures. The loss is the sum of their squared errors,
/// plus a small penalty for roughness.
lc::OptimizeReport fit_conductivity(lc::Context& context, const Plate& plate, const Temperatures& measured,
                                    const Conductivity& conductivity, const lc::OptimizeOptions& options);

/// The root mean square of the relative error, over the cells.
double relative_error(const Conductivity& found, const Conductivity& truth);

}  // namespace inverse_heat
