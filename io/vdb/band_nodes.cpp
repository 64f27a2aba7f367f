#include "io/vdb/band_nodes.hpp"

#include <openvdb/math/Proximity.h>

#include <unordered_set>

#include "io/vdb/grid_types.hpp"

namespace lacuna::detail {
namespace {

class BandCounter {
  using Coord = openvdb::Coord;
  using Vec3d = openvdb::Vec3d;

 public:
  BandCounter(double half_width, const std::function<void(const NodeCounts&)>& on_progress)
      : half_width_(half_width), on_progress_(on_progress) {}

  void add_triangle(const std::array<Vec3d, 3>& corners) {
    corners_ = corners;
    const Vec3d across = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
    normal_ = across.lengthSqr() > 0 ? across / across.length() : across;
    const Vec3d low = minComponent(corners[0], minComponent(corners[1], corners[2])) - half_width_;
    const Vec3d high = maxComponent(corners[0], maxComponent(corners[1], corners[2])) + half_width_;
    visit({Coord::ceil(low) >> VdbLeaf::TOTAL, Coord::floor(high) >> VdbLeaf::TOTAL});
  }

  [[nodiscard]] NodeCounts counts() const { return {std::ssize(leaves_), std::ssize(lower_), std::ssize(upper_)}; }

 private:
  static std::uint64_t key_of(const Coord& node) {
    constexpr int bits = 21;
    std::uint64_t key = 0;
    for (int axis = 0; axis < 3; ++axis) key = key << bits | (static_cast<unsigned>(node[axis]) & ((1U << bits) - 1));
    return key;
  }

  /// Tests the box against the triangle's plane, and its bounding sphere against the triangle.
  [[nodiscard]] bool may_touch(const openvdb::CoordBBox& leaves) const {
    const Vec3d half = (leaves.dim().asVec3d() * VdbLeaf::DIM - 1.0) / 2.0;
    const Vec3d center = leaves.min().asVec3d() * VdbLeaf::DIM + half;
    if (std::abs(normal_.dot(center - corners_[0])) > half_width_ + half.dot(openvdb::math::Abs(normal_))) return false;
    Vec3d weights;
    const Vec3d nearest =
        openvdb::math::closestPointOnTriangleToPoint(corners_[0], corners_[1], corners_[2], center, weights);
    return !((nearest - center).length() > half_width_ + half.length());
  }

  /// The box counts in leaves. It is halved until each part is one leaf, or is clear of the triangle.
  void visit(const openvdb::CoordBBox& leaves) {
    const bool is_one = leaves.min() == leaves.max();
    if ((is_one && leaves_.contains(key_of(leaves.min()))) || !may_touch(leaves)) return;
    if (is_one) return add_leaf(leaves.min());
    const std::size_t axis = leaves.maxExtent();
    openvdb::CoordBBox first = leaves;
    openvdb::CoordBBox second = leaves;
    second.min()[axis] += leaves.dim()[axis] / 2;
    first.max()[axis] = second.min()[axis] - 1;
    visit(first);
    visit(second);
  }

  void add_leaf(const Coord& leaf) {
    constexpr std::size_t leaves_between_reports = 1 << 12;
    leaves_.insert(key_of(leaf));
    lower_.insert(key_of(leaf >> (VdbLower::TOTAL - VdbLeaf::TOTAL)));
    upper_.insert(key_of(leaf >> (VdbUpper::TOTAL - VdbLeaf::TOTAL)));
    if (leaves_.size() % leaves_between_reports == 0) on_progress_(counts());
  }

  double half_width_;
  const std::function<void(const NodeCounts&)>& on_progress_;
  std::array<Vec3d, 3> corners_{};
  Vec3d normal_{0};  // zero for a triangle that is a line or a point
  std::unordered_set<std::uint64_t> leaves_;
  std::unordered_set<std::uint64_t> lower_;
  std::unordered_set<std::uint64_t> upper_;
};

}  // namespace

NodeCounts count_band_nodes(std::span<const openvdb::Vec3s> points, std::span<const openvdb::Vec3I> triangles,
                            double half_width, const std::function<void(const NodeCounts&)>& on_progress) {
  BandCounter counter(half_width, on_progress);
  for (const openvdb::Vec3I& triangle : triangles)
    counter.add_triangle({points[triangle[0]], points[triangle[1]], points[triangle[2]]});
  return counter.counts();
}

}  // namespace lacuna::detail
