#include "spatial/meshes/bvh.hpp"

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/bits.hpp>
#include <lacuna/runtime/trace/debug.hpp>
#include <lacuna/runtime/trace/derivatives.hpp>
#include <lacuna/runtime/trace/parallel.hpp>
#include <lacuna/tape/blocks.hpp>

#include "core/fail.hpp"
#include "spatial/meshes/median_split.hpp"

namespace lacuna::detail {
namespace {

int checked_primitive_count(int count) {
  constexpr int most_primitives = 1 << 29;
  if (count > most_primitives)
    fail("a bounding volume hierarchy holds at most {} primitives, and not {}; split the mesh", most_primitives, count);
  return count;
}

}  // namespace

template <class T>
Bvh<T>::Bvh(Context& context, int count)
    : context_(&context),
      count_(checked_primitive_count(count)),
      primitives_(context, count, {.name = "leaves of a hierarchy"}),
      boxes_(context, count, {.name = "boxes of a hierarchy"}) {}

template <class T>
Bvh<T>::Bvh(Context& context, int count, const BoxOf& box_of) : Bvh(context, count) {
  rebuild(box_of);
}

template <class T>
void Bvh<T>::rebuild(const BoxOf& box_of) const {
  regroup(box_of);
  refit(box_of);
}

template <class T>
void Bvh<T>::regroup(const BoxOf& box_of) const {
  no_grad([&] {
    split_at_medians<T>(*context_, primitives_, [&](const Int& index) -> Vector<T, 3> {
      const Bounds<T> bounds = box_of(index);
      return stop_gradient(T{0.5} * bounds.lower + T{0.5} * bounds.upper);
    });
  });
}

template <class T>
void Bvh<T>::refit(const BoxOf& box_of) const {
  const auto box_of_leaf = [&](const Int& leaf) {
    const Bounds<T> given = box_of(primitive(leaf));
    Bounds<T> box{stop_gradient(given.lower), stop_gradient(given.upper)};
    for (int axis = 0; axis < 3; ++axis)
      assert_(!isnan(box.lower[axis]) && !isnan(box.upper[axis]), "no bounding box has a NaN");
    return box;
  };
  fit(box_of_leaf, [](auto&&...) {});
}

template <class T>
void Bvh<T>::fit(const std::function<Bounds<T>(const Int&)>& box_of_leaf, const Finish& finish) const {
  const auto box_of_inner = [&](const Int& node) {
    const std::array<Bounds<T>, 2> boxes = child_boxes(node);
    return boxes[0].merged(boxes[1]);
  };
  const auto update = [&](Int node) {
    std::array<Bounds<T>, 2> boxes;
    Matrix<T, 3, 4> corners;
    for (const int side : {0, 1}) {
      const Int child = max(2 * node + side, 1);
      Bounds<T>& box = boxes[side];
      if_(child >= leaves(), [&] { box = box_of_leaf(child - leaves()); }, [&] { box = box_of_inner(child); });
      corners.col(2 * side) = box.lower;
      corners.col(2 * side + 1) = box.upper;
    }
    boxes_[node] = corners;
    if_(node > 0, [&] { finish(node, boxes); });
  };
  const auto update_range = kernel(
      *context_, "(bvh boxes)", [&](Int begin, Int end) { parallel_for(begin, end, update, {.independent = true}); });
  // The children of the nodes from half of `end` on are all at `end` or beyond.
  for (int end = count_; end > 0;) {
    const int begin = std::min((end + 1) / 2, end - 1);
    update_range(begin, std::exchange(end, begin));
  }
}

template <class T>
std::array<Bounds<T>, 2> Bvh<T>::child_boxes(const Int& node) const {
  const Matrix<T, 3, 4> corners = boxes_[node];
  return {Bounds<T>{corners.col(0), corners.col(1)}, Bounds<T>{corners.col(2), corners.col(3)}};
}

template <class T>
Bounds<T> Bvh<T>::box(const Int& node) const {
  const auto [left, right] = child_boxes(node >> 1);
  const Bool is_left = (node & 1) == 0;
  return {select(is_left, left.lower, right.lower), select(is_left, left.upper, right.upper)};
}

template <class T>
void Bvh<T>::search(const Judge& judge, const std::function<void(const Int&)>& visit) const {
  const Int first_leaf = leaves();
  Int node = select(and_(first_leaf > 0, [&] { return judge(box(1), 1).enters; }), 1, 0);
  // Bit k says that the sibling of the node's k-th ancestor is still to be searched. The root's sibling is 0: the end.
  Int trail = 1;
  const auto descend = [&] {
    const std::array<Bounds<T>, 2> boxes = child_boxes(node);
    const Verdict left = judge(boxes[0], 2 * node);
    const Verdict right = judge(boxes[1], 2 * node + 1);
    const Bool goes_right = right.enters && (!left.enters || right.key < left.key);
    node = 2 * node + cast<int>(goes_right);
    trail = 2 * trail + cast<int>(left.enters && right.enters);
    return left.enters || right.enters;
  };
  const auto step = [&] {
    const Bool has_entered = or_(node >= first_leaf, descend);
    const Int leaf = node - first_leaf;
    const Bool moves_on = !has_entered || leaf >= 0;
    const Int levels_up = countr_zero(trail);
    node = select(moves_on, (node >> levels_up) ^ 1, node);
    trail = select(moves_on, (trail >> levels_up) ^ 1, trail);
    if_(has_entered && leaf >= 0, [&] { visit(leaf); });
  };
  while_([&] { return node != 0; }, step);
}

template <class T>
void Bvh<T>::for_each_overlap(const Bounds<T>& query, const std::function<void(const Int&)>& body) const {
  const Bounds<T> fixed{stop_gradient(query.lower), stop_gradient(query.upper)};
  search([&](const Bounds<T>& bounds, const Int&) { return Verdict{bounds.overlaps(fixed), T{0}}; },
         [&](const Int& leaf) { body(primitive(leaf)); });
}

template class Bvh<float>;
template class Bvh<double>;

}  // namespace lacuna::detail
