#include "tape/ranks/ranks.hpp"

#include "tape/tape_state.hpp"

namespace lacuna::detail {

std::int64_t Ranks::least(std::int64_t number) { return std::ranges::min(gather({&number, 1})); }

void note_ranks(const ContextState& context, const std::shared_ptr<Ranks>& ranks) {
  const Differentiation::Settings* const settings = Differentiation::current();
  if (settings == nullptr || settings->context != &context) return;
  if (settings->tape != nullptr) settings->tape->note_ranks(ranks);
  for (Observer* observer : settings->observers) observer->note_ranks(ranks);
}

bool holds_on_any_rank(bool flag, std::span<const std::shared_ptr<TreeStorage>> trees) {
  for (const std::shared_ptr<TreeStorage>& tree : trees) {
    if (Distribution* const ranks = tree->distribution())
      return ranks->tally("differentiation", flag ? 1 : 0).total > 0;
  }
  return flag;
}

}  // namespace lacuna::detail
