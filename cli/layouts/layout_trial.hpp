#pragma once

#include <array>

#include <lacuna/core/scalar.hpp>

#include "cli/layouts/layout_candidates.hpp"
#include "cli/layouts/layout_sample.hpp"

namespace lacuna::cli {

enum class Work {
  activation,     ///< clear the tree, and write each cell of the sample
  sweep,          ///< a 7-point stencil from one field to the other
  reduction,      ///< the sum of a field
  random_access,  ///< read as many cells as the sample has, in a scattered order
  scatter,        ///< add to the 27 cells around each cell of the sample
};

inline constexpr std::array all_work{Work::activation, Work::sweep, Work::reduction, Work::random_access,
                                     Work::scatter};
inline constexpr std::array work_names{"activation", "sweep", "reduction", "random_access", "scatter"};

/// The value of a cell, and the cell that is read in place of the nth. Both take host values and traced ones alike.
template <class Integer>
auto trial_value(const Integer& x, const Integer& y, const Integer& z) {
  return ((x & 7) + (y & 3) + (z & 15)) * 0.125f;
}

template <class Integer>
auto scattered_position(const Integer& n, const Integer& count) {
  return n * std::uint64_t{2'654'435'761} % count;
}

/// Two fields of 3-vectors in one layout, with the sample's cells active.
class LayoutTrial {
 public:
  /// Throws MemoryError, or UsageError if the sample is too wide for this kind of layout.
  LayoutTrial(Context& context, const Candidate& candidate, const Sample& sample);

  /// Returns when the work is done.
  void run(Work work);

  /// A number that the last run of this work left, and that does not depend on the layout.
  [[nodiscard]] double checksum(Work work);

  [[nodiscard]] const std::string& code() const { return fitted_.code; }
  [[nodiscard]] std::int64_t bytes() const { return tree_.bytes_held(); }

 private:
  using Vectors = Field<Eigen::Vector3f, 3>;

  void launch(Work work);

  Context& context_;
  Array<Eigen::Vector3i> cells_;
  FittedLayout fitted_;
  Vectors u_;
  Vectors v_;
  Tree<3> tree_;
  Scalar<double> total_;
};

}  // namespace lacuna::cli
