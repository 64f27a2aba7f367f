#include "examples/inverse_heat/search.hpp"

namespace inverse_heat {

lc::OptimizeReport fit_conductivity(lc::Context& context, const Plate& plate, const Temperatures& measured,
                                    const Conductivity& conductivity, const lc::OptimizeOptions& options) {
  const lc::Scalar<float> loss(context, {.name = "loss", .differentiable = true});
  // Conduction hides fine detail, so the loss also has the total variation, which favors flat regions with sharp edges.
  const auto compare = lc::kernel(context, "compare", [&](const Temperatures& simulated) {
    constexpr float smoothing = 2e-4F;
    const lc::Differences<2> d;
    const lc::Stencil logarithm =
        pointwise([](lc::Float k) { return log(k); }, lc::Stencil(conductivity, lc::Border::clamp));
    const lc::Stencil slope = d.to_faces(d.gradient(logarithm));
    lc::for_each(simulated, [&](lc::Index<2> p) {
      loss += (simulated[p] - measured[p]).squaredNorm() + smoothing * sqrt(slope[p].squaredNorm() + 1e-4F);
    });
  });
  conductivity.enable_gradients();
  return lc::optimize(
      context, [&] { compare(plate.cool(conductivity)); }, loss,
      {lc::bounded(conductivity, 0.1, Plate::highest_conductivity)}, options);
}

double relative_error(const Conductivity& found, const Conductivity& truth) {
  const std::vector<float> values = found.to_vector();
  double sum = 0;
  for (std::size_t n = 0; const float exact : truth.to_vector()) sum += std::pow(values[n++] / exact - 1, 2);
  return std::sqrt(sum / static_cast<double>(values.size()));
}

}  // namespace inverse_heat
