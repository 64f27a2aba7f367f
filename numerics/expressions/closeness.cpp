#include <lacuna/numerics/reductions.hpp>

#include "core/fail.hpp"

namespace lacuna::detail {

void require_valid(const Closeness& tolerances) {
  if (tolerances.relative >= 0 && tolerances.absolute >= 0) return;
  fail("allclose: the relative tolerance is {} and the absolute one {}, and neither may be negative or NaN",
       tolerances.relative, tolerances.absolute);
}

Bool are_close(const Components& a, const Components& b, const Closeness& tolerances) {
  const Double relative = number_argument<double>(tolerances.relative);
  const Double absolute = number_argument<double>(tolerances.absolute);
  Bool are_all_close = true;
  for (std::size_t component = 0; component < std::max(a.size(), b.size()); ++component) {
    const Double x = var_of<double>(a[component % a.size()]);
    const Double y = var_of<double>(b[component % b.size()]);
    const Double distance = abs(x - y);
    are_all_close &= (x == y) | (isfinite(distance) & (distance <= absolute + relative * abs(y)));
  }
  return are_all_close;
}

}  // namespace lacuna::detail
