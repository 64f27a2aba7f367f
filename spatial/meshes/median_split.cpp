// The points are sorted once along each axis. Each level of the tree then partitions all three lists stably, so that a
// node's points stay together and sorted in each (Wald and Havran 2006). That takes n log n steps, all in parallel.
#include "spatial/meshes/median_split.hpp"

#include <array>
#include <bit>

#include <lacuna/numerics/reorder.hpp>
#include <lacuna/numerics/scan.hpp>
#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/bits.hpp>
#include <lacuna/runtime/trace/parallel.hpp>

namespace lacuna::detail {
namespace {

/// One level of a heap. A *position* counts the heap's leaves from left to right. A *slot* counts the places on its
/// lowest level, of which a leaf on the level above covers two.
struct HeapLevel {
  Int deep_leaves;  // those on the lowest level, which come first
  Int height;       // above the lowest level

  [[nodiscard]] Int slot_of(const Int& position) const { return max(position, 2 * position - deep_leaves); }
  [[nodiscard]] Int position_of(const Int& slot) const { return min(slot, (slot + deep_leaves) >> 1); }

  /// Nodes are counted from the left of this level.
  [[nodiscard]] Int node_of(const Int& position) const { return slot_of(position) >> height; }
  [[nodiscard]] Int begin(const Int& node) const { return position_of(node << height); }
  [[nodiscard]] Int middle(const Int& node) const { return position_of((2 * node + 1) << (height - 1)); }
};

template <class T>
class MedianSplit {
 public:
  MedianSplit(Context& context, int count)
      : context_(context),
        count_(count),
        depth_(static_cast<int>(std::bit_width(static_cast<unsigned>(count - 1)))),
        deep_leaves_(2 * count - (1 << depth_)),
        coordinates_{Array<T>(context, count), Array<T>(context, count), Array<T>(context, count)},
        sides_(context, 3 * count / word_bits + 1),
        lists_(context, sides_.size() * word_bits),
        next_lists_(context, lists_.size()),
        cut_axes_(context, count),
        goes_right_(context, count),
        rights_before_(context, sides_.size()) {}

  void sort(const std::function<Vector<T, 3>(const Int&)>& point_of) const {
    kernel(context_, "(bvh centers)", [&] {
      parallel_for(size(), [&](Int index) {
        const Vector<T, 3> point = point_of(index);
        for (int axis = 0; axis < 3; ++axis) coordinates_[axis][index] = point[axis];
      });
    })();
    const auto keep = kernel(context_, "(bvh lists)", [&](Array<int> order, Int first) {
      for_each(order, [&](Int position) { lists_[first + position] = order[position]; });
    });
    for (int axis = 0; axis < 3; ++axis) keep(order_by_key(coordinates_[axis]), axis * count_);
  }

  void split() {
    const auto choose = kernel(context_, "(bvh cuts)", [&](Int deep_leaves, Int height, Int nodes) {
      choose_axes({deep_leaves, height}, nodes);
      choose_sides({deep_leaves, height});
    });
    const auto move =
        kernel(context_, "(bvh partition)", [&](Int deep_leaves, Int height) { partition({deep_leaves, height}); });
    for (int level = 0; level < depth_; ++level) {
      choose(deep_leaves_, depth_ - level, 1 << level);
      exclusive_scan(rights_before_, rights_before_);
      move(deep_leaves_, depth_ - level);
      std::swap(lists_, next_lists_);
    }
  }

  /// In a heap's numbering, the leaves on the lowest level come last.
  void write(const Array<int>& leaves) const {
    kernel(context_, "(bvh order)", [&](Int deep_leaves) {
      for_each(leaves, [&](Int leaf) {
        const Int position = leaf + deep_leaves;
        leaves[leaf] = lists_[select(position < size(), position, position - size())];
      });
    })(deep_leaves_);
  }

 private:
  static constexpr int word_shift = 5;
  static constexpr int word_bits = 1 << word_shift;

  [[nodiscard]] Int size() const { return goes_right_.extent(0); }

  void choose_axes(const HeapLevel& level, const Int& nodes) const {
    parallel_for(nodes, [&](Int node) {
      Vector<T, 3> spread;
      for (int axis = 0; axis < 3; ++axis) {
        const auto at = [&](const Int& position) -> Var<T> {
          return coordinates_[axis][lists_[axis * size() + position]];
        };
        spread[axis] = at(level.begin(node + 1) - 1) - at(level.begin(node));
      }
      cut_axes_[node] = select(spread.z() > max(spread.x(), spread.y()), 2, cast<int>(spread.y() > spread.x()));
    });
  }

  void choose_sides(const HeapLevel& level) const {
    const auto mark = [&](Int position) {
      const Int node = level.node_of(position);
      goes_right_[lists_[cut_axes_[node] * size() + position]] = position >= level.middle(node);
    };
    parallel_for(size(), mark, {.independent = true});
    for_each(sides_, [&](Int word) {
      Int sides = 0;
      for (int bit = 0; bit < word_bits; ++bit) sides |= cast<int>(goes_right_[lists_[word * word_bits + bit]]) << bit;
      sides_[word] = sides;
      rights_before_[word] = popcount(sides);
    });
  }

  [[nodiscard]] Int rights_before(const Int& entry) const {
    const Int word = entry >> word_shift;
    return rights_before_[word] + popcount(sides_[word] & ~(-1 << (entry & (word_bits - 1))));
  }

  void partition(const HeapLevel& level) const {
    const auto move = [&](Int axis, Int position) {
      const Int list = axis * size();
      const Int entry = list + position;
      const Int node = level.node_of(position);
      const Int rights = rights_before(entry) - rights_before(list + level.begin(node));
      const Bool is_right = (sides_[entry >> word_shift] >> (entry & (word_bits - 1)) & 1) != 0;
      next_lists_[list + select(is_right, level.middle(node) + rights, position - rights)] = lists_[entry];
    };
    parallel_for(Index<2>(0, 0), Index<2>(3, size()), move, {.independent = true});
  }

  Context& context_;
  int count_;
  int depth_;
  int deep_leaves_;
  std::array<Array<T>, 3> coordinates_;
  Array<int> sides_;  // a bit for each entry of the lists: whether it goes right
  Array<int> lists_;  // the three lists of indices, one after another
  Array<int> next_lists_;
  Array<int> cut_axes_;       // for each node of the level
  Array<bool> goes_right_;    // for each point
  Array<int> rights_before_;  // for each word of `sides_`: how many earlier entries go right
};

}  // namespace

template <class T>
void split_at_medians(Context& context, const Array<int>& leaves,
                      const std::function<Vector<T, 3>(const Int&)>& point_of) {
  if (leaves.size() == 0) return;
  MedianSplit<T> points(context, leaves.size(0));
  points.sort(point_of);
  points.split();
  points.write(leaves);
}

template void split_at_medians<float>(Context&, const Array<int>&, const std::function<Vector<float, 3>(const Int&)>&);
template void split_at_medians<double>(Context&, const Array<int>&,
                                       const std::function<Vector<double, 3>(const Int&)>&);

}  // namespace lacuna::detail
