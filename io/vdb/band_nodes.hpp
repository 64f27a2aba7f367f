// How many of OpenVDB's nodes the band around a mesh will take, found before any is made. An estimate from the area
// alone would miss needles and specks, which take far more, and would count sheets that overlap twice.
#pragma once

#include <openvdb/Types.h>

#include <functional>
#include <span>

namespace lacuna::detail {

struct NodeCounts {
  std::int64_t leaves = 0;
  std::int64_t lower_nodes = 0;
  std::int64_t upper_nodes = 0;
};

/// The nodes that can have a cell within `half_width` of a triangle. All lengths are in cells, and under 2^20.
/// `on_progress` gets the counts so far from time to time, and can throw to end a hopeless count.
NodeCounts count_band_nodes(std::span<const openvdb::Vec3s> points, std::span<const openvdb::Vec3I> triangles,
                            double half_width, const std::function<void(const NodeCounts&)>& on_progress);

}  // namespace lacuna::detail
