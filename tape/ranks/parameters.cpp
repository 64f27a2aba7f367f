#include "tape/ranks/parameters.hpp"

namespace lacuna::detail {

std::string bytes_of(const ArrayState& array) {
  std::string bytes(array.size() * array.layout().bytes, 0);
  if (!bytes.empty()) array.read(0, array.size(), bytes.data());
  return bytes;
}

std::optional<Datum> find_parameter(Ranks& ranks, std::span<const OwnInput> inputs) {
  std::map<std::int64_t, Datum> suspects;  // by a hash of their values
  for (const auto& [datum, lookup] : inputs) {
    if (lookup == Lookup::in_turn || datum.array->size() == 0) continue;
    const std::string bytes = bytes_of(*datum.array);
    const bool is_uniform = bytes.starts_with(std::string_view(bytes).substr(datum.array->layout().bytes));
    if (lookup == Lookup::fixed || !is_uniform)
      suspects.emplace(static_cast<std::int64_t>(std::hash<std::string>()(bytes)), datum);
  }
  std::vector<std::int64_t> own;
  own.reserve(suspects.size());
  for (const auto& [hash, datum] : suspects) own.push_back(hash);
  const std::vector<std::int64_t> all = ranks.gather(own);
  for (const auto& [hash, datum] : suspects) {
    if (std::ranges::count(all, hash) == ranks.size()) return datum;
  }
  return std::nullopt;
}

}  // namespace lacuna::detail
