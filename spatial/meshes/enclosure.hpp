// Which shells lie within which. Each triangle of a shell is probed a hairline inside it, at its center and near its
// corners. Lengths are in cells.
#pragma once

#include "spatial/meshes/searched_mesh.hpp"
#include "spatial/meshes/shells.hpp"

namespace lacuna::detail::meshes {

/// The loose pieces, twice.
struct LoosePieces {
  std::vector<Eigen::Vector3i> as_given;
  std::vector<Eigen::Vector3i> turned;  ///< to face out of the body
};

/// To within a twentieth of a cell.
bool holds(const Eigen::AlignedBox3d& outer, const Eigen::AlignedBox3d& inner);

class Enclosure {
 public:
  /// A shell, and one that faces the other way or has the same bounds.
  struct Pair {
    int inner;
    int outer;
    bool is_partly_within = false;
    bool is_wholly_within = false;
  };

  Enclosure(Context& context, const Shells& shells, const Pieces& pieces, const LoosePieces& loose);

  /// Sorted by the inner shell and then the outer. A shell that is clearly not covered by others has none.
  [[nodiscard]] const std::vector<Pair>& pairs() const { return pairs_; }
  /// Whether each of the two lies wholly within the other.
  [[nodiscard]] bool coincide(const Pair& pair) const;
  /// Whether loose pieces line so many cavities over some of the shell that they outweigh all the shells there.
  [[nodiscard]] bool is_outweighed(int shell) const { return is_outweighed_[shell]; }

  /// For each shell: whether all of it lies in the outer shells of its pairs that count. If `with_loose`, it may also
  /// lie in what the loose pieces bound, where they face the other way.
  [[nodiscard]] std::vector<bool> find_covered(const std::vector<bool>& counts, bool with_loose) const;

 private:
  void find_pairs(bool has_loose);
  void probe_loose(const LoosePieces& loose);
  /// In a kernel.
  [[nodiscard]] Vector<double, 3> place_of(const Int& probe) const;

  Context& context_;
  const Shells& shells_;
  std::vector<Pair> pairs_;
  std::vector<bool> is_outweighed_;
  std::optional<SearchedMesh<double>> search_;  // if any shell needs probing
  Array<Eigen::Vector3i> probed_;               // a triangle, its shell, and 1 or -1 as that faced out or in
  Array<int> starts_;                           // of each shell's pairs
  Array<Eigen::Vector2i> outer_triangles_;      // for each pair: their first and their end
  Array<bool> is_in_loose_;                     // for each probe
  Array<bool> is_seen_;                         // for each pair: a probe outside the outer shell, and one inside it
};

}  // namespace lacuna::detail::meshes
