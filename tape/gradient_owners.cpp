#include "tape/gradient_owners.hpp"

#include "tape/tape_state.hpp"

namespace lacuna::detail {

void GradientOwners::take_over(const TapeState& tape, bool continues) {
  const auto pass = std::make_shared<const Pass>(Pass{tape.lineage(), tape.lifetime()});
  std::map<DatumKey, Owned> own;
  for (const auto& [key, node] : tape.nodes()) {
    if (!node.has_gradient || node.is_internal) continue;
    const Datum gradient = gradient_of(node.datum.lock());
    const std::shared_ptr<void> holder = gradient.array ? std::shared_ptr<void>(gradient.array) : gradient.tree;
    own.emplace(key, Owned{std::shared_ptr<Derivative>(holder, derivative_of(gradient)), pass});
  }

  std::vector<std::shared_ptr<Derivative>> stale;
  {
    const std::scoped_lock lock(mutex_);
    std::set<std::shared_ptr<const Pass>> superseded;
    for (const auto& [key, earlier] : owned_) {
      if (earlier.pass->tape == pass->tape || (earlier.pass->recording.expired() && own.contains(key)))
        superseded.insert(earlier.pass);
    }
    for (auto& [key, earlier] : owned_) {
      std::shared_ptr<Derivative> gradient = earlier.gradient.lock();
      if (!gradient || own.contains(key)) continue;
      if (!superseded.contains(earlier.pass)) {
        own.emplace(key, earlier);
      } else if (continues) {
        own.emplace(key, Owned{gradient, pass});
      } else {
        stale.push_back(std::move(gradient));
      }
    }
    owned_ = std::move(own);
  }
  // On a GPU, clearing takes the GPU's lock, which must be taken before any other lock.
  for (const std::shared_ptr<Derivative>& gradient : stale) gradient->clear();
}

}  // namespace lacuna::detail
