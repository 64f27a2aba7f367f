// An input of a tape that only range loops read gets the gradient of this rank's loops. That is right for the rank's
// own particles. This finds the inputs that are parameters instead, and should have gone through Cluster::share.
#pragma once

#include "tape/ranks/ranks.hpp"
#include "tape/ranks/stage_flow.hpp"

namespace lacuna::detail {

struct OwnInput {
  Datum datum;
  Lookup lookup;
};

/// Collective. Gives an input that has the same values on all ranks, and is read as no particles are: at a fixed index,
/// or as a table. A table of one value does not count, as the ranks' own data often starts so.
[[nodiscard]] std::optional<Datum> find_parameter(Ranks& ranks, std::span<const OwnInput> inputs);

[[nodiscard]] std::string bytes_of(const ArrayState& array);

}  // namespace lacuna::detail
