#include "sparse/algebra/eliminated_unknowns.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace lacuna::detail {

auto EliminatedUnknowns::find(int unknown) const -> const Entry* {
  const std::span<const Entry> all = entries();
  const auto found = std::ranges::lower_bound(all, unknown, {}, &Entry::unknown);
  return found != all.end() && found->unknown == unknown ? &*found : nullptr;
}

/// An unknown that is in both keeps the value that it has here.
EliminatedUnknowns EliminatedUnknowns::joined(std::vector<Entry> more) const {
  if (more.empty()) return *this;
  std::erase_if(more, [&](const Entry& entry) { return find(entry.unknown) != nullptr; });
  std::ranges::copy(entries(), std::back_inserter(more));
  std::ranges::sort(more, {}, &Entry::unknown);
  EliminatedUnknowns result;
  result.entries_ = std::make_shared<const std::vector<Entry>>(std::move(more));
  return result;
}

template <class T>
EliminatedUnknowns EliminatedUnknowns::with(std::span<const int> fixed, std::span<const T> values) const {
  std::vector<Entry> more(fixed.size());
  for (std::size_t k = 0; k < fixed.size(); ++k) more[k] = {fixed[k], values.empty() ? 0 : values[k]};
  return joined(std::move(more));
}

EliminatedUnknowns EliminatedUnknowns::with(const EliminatedUnknowns& other) const {
  return entries_ ? joined({other.entries().begin(), other.entries().end()}) : other;
}

bool EliminatedUnknowns::has_any_of(std::span<const int> fixed) const {
  return std::ranges::any_of(fixed, [&](int unknown) { return find(unknown) != nullptr; });
}

template <class T>
void EliminatedUnknowns::require_no_lost_column(std::span<const int> fixed, std::span<const T> values,
                                                std::span<const T> b) const {
  for (std::size_t k = 0; k < fixed.size(); ++k) {
    const Entry* const earlier = find(fixed[k]);
    if (earlier == nullptr || (earlier->value == values[k] && (values[k] == 0 || b[fixed[k]] == values[k]))) continue;
    fail(
        "cannot fix unknown {} to {}, since its column was eliminated from this matrix before; keep a copy of the "
        "matrix as it was, and call eliminate_right_hand_side on that with a fresh right-hand side",
        fixed[k], values[k]);
  }
}

template EliminatedUnknowns EliminatedUnknowns::with(std::span<const int>, std::span<const float>) const;
template EliminatedUnknowns EliminatedUnknowns::with(std::span<const int>, std::span<const double>) const;
template void EliminatedUnknowns::require_no_lost_column(std::span<const int>, std::span<const float>,
                                                         std::span<const float>) const;
template void EliminatedUnknowns::require_no_lost_column(std::span<const int>, std::span<const double>,
                                                         std::span<const double>) const;

}  // namespace lacuna::detail
