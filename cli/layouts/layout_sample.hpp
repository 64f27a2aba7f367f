#pragma once

#include <array>
#include <string>

#include <lacuna/core/array.hpp>
#include <lacuna/snode/field.hpp>

namespace lacuna::cli {

/// The cells that each layout is to hold.
struct Sample {
  std::string name;
  Array<Eigen::Vector3i> cells;  ///< block by block
  Box<3> bounds;                 ///< with room for each cell's neighbours
};

/// Samples the active cells of `numbers`, which lie in `bounds`, and overwrites them. Throws UsageError if none is.
Sample sample_of(Context& context, std::string name, const Field<int, 3>& numbers, const Box<3>& bounds);

/// "ball" fills half of its box, "shell" is three cells thick, and "spray" is scattered droplets.
inline constexpr std::array built_in_samples{"ball", "shell", "spray"};
Sample built_in_sample(Context& context, const std::string& name);

}  // namespace lacuna::cli
