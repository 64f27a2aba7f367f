#pragma once

#include <functional>

#include <lacuna/core/array.hpp>
#include <lacuna/runtime/trace/matrix.hpp>

namespace lacuna::detail {

/// Deals points to the leaves of a Bvh, and writes the index of each leaf's point. Each node's points are cut in two
/// across the axis along which they spread furthest, as in a k-d tree. Only their order along each axis decides a cut,
/// so neither equal points nor far ones can unbalance the tree.
template <class T>
void split_at_medians(Context& context, const Array<int>& leaves,
                      const std::function<Vector<T, 3>(const Int& index)>& point_of);

}  // namespace lacuna::detail
