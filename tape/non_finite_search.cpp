#include "tape/non_finite_search.hpp"

#include "tape/backward_pass.hpp"
#include "tape/data/erased_kernels.hpp"

namespace lacuna::detail {
namespace {

bool has_finite_gradient(const Path::Node& node, BackwardPass& pass) {
  const Datum datum = node.datum.lock();
  if (!has_gradient(datum) || pass.stands_for_zero(datum)) return true;
  const Differentiation unheard({pass.settings().context});
  return is_finite_everywhere(pass.ready_gradient(datum));
}

}  // namespace

void NonFiniteSearch::before(const Step& step, const Path::Nodes& nodes, BackwardPass& pass) {
  inherited_.reset();
  diagnosis_.reset();
  for (const DatumKey output : step.outputs) {
    const Path::Node& node = nodes.at(output);
    if (has_finite_gradient(node, pass)) continue;
    const std::string seed = fmt::format("the seed of {} holds NaN or infinity", node.description);
    inherited_ = origins_.try_emplace(output, seed).first->second;
    diagnosis_ = fmt::format("{}, which {} cannot take going backward", *inherited_, step.name);
  }
}

void NonFiniteSearch::after(const Step& step, const Path::Nodes& nodes, BackwardPass& pass) {
  diagnosis_.reset();
  for (const std::vector<DatumKey>* keys : {&step.inputs, &step.outputs}) {
    for (const DatumKey key : *keys) {
      const Path::Node& node = nodes.at(key);
      if (has_finite_gradient(node, pass)) {
        origins_.erase(key);
        continue;
      }
      origins_.try_emplace(
          key, inherited_.value_or(fmt::format("the adjoint of {} puts NaN or infinity in the gradient of {}",
                                               step.place(), node.description)));
    }
  }
}

}  // namespace lacuna::detail
