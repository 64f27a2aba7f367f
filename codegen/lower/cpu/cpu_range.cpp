#include "codegen/lower/cpu/cpu_loops.hpp"

namespace lacuna::detail::passes {
namespace {

/// Builds the loops over `count` cells of one row.
class SegmentBuilder {
 public:
  SegmentBuilder(TaskBuilder& code, const LoopBody& body, Values coordinates, Expression start, Expression count)
      : code_(code), body_(body), coordinates_(std::move(coordinates)), start_(start), count_(count) {}

  void build_plainly() { build_checked(code_.task.lanes, code_.constant(Type::i32, 0), count_); }

  /// The interior goes on for `length` cells, and the body as it was written does the rest.
  void build_once(const InteriorStrategy& interior, Expression length) {
    const Expression done = build_interior(interior, code_.constant(Type::i32, 0), length);
    build_checked(interior.border_lanes, done, count_ - done);
  }

  /// Takes turns between the interior, for as long as that lasts, and the body as it was written.
  void build_in_turns(const InteriorStrategy& interior) {
    const auto is_left = [&](const Values& done) { return Values{done[0], code_(done[0]) < count_}; };
    code_.builder.while_({code_.constant(Type::i32, 0)}, is_left, [&](const Values& state) {
      const Expression first = code_(state[0]);
      const Expression length =
          body_.measure_interior(at(first)).apply(Op::min, (count_ - first).as(Type::i64)).as(Type::i32);
      const Expression done = build_interior(interior, first, length);
      // Partial sums are taken in whole gangs.
      const int step = interior.overlaps ? 1 : code_.task.lanes;
      const Expression rest = ((length - done).apply(Op::max, 1) + (step - 1)) & -step;
      return Values{first + done +
                    build_checked(interior.border_lanes, first + done, rest.apply(Op::min, count_ - first - done))};
    });
  }

 private:
  Values at(Expression offset) {
    coordinates_.back() = start_ + offset;
    return coordinates_;
  }

  /// These two give how many cells they have covered.
  Expression build_interior(const InteriorStrategy& interior, Expression first, Expression length) {
    const int lanes = interior.lanes;
    const Expression cells =
        interior.overlaps ? (length < lanes).select(code_.constant(Type::i32, 0), length) : length & -lanes;
    const Expression zero = code_.constant(Type::i32, 0);
    const Expression skew = body_.skew ? cells.equals(0).select(zero, body_.skew(at(first))) : zero;
    const auto start_of = [&](Expression gang) {
      return body_.skew ? (gang * lanes - skew).apply(Op::max, 0) : gang * lanes;
    };
    const Expression gangs = code_.for_each_gang(lanes, (cells + skew + (lanes - 1)) / lanes, [&](Expression gang) {
      const Expression offset = interior.overlaps ? start_of(gang).apply(Op::min, cells - lanes) : start_of(gang);
      body_.interior_iteration(at(first + offset + code_.lane()));
    });
    return start_of(gangs).apply(Op::min, cells);
  }

  Expression build_checked(int lanes, Expression first, Expression cells) {
    const Expression gangs = (cells + (lanes - 1)) / lanes;
    const auto build_gang = [&](Expression gang) {
      const Expression offset = first + gang * lanes + code_.lane();
      code_.builder.when(lanes == 1 ? code_.always() : offset < count_, [&] { body_.iteration(at(offset)); });
    };
    // The branch keeps this loop's set-up out of the rows that do not need it.
    code_.builder.when(!(cells < 1), [&] { code_.for_each_gang(lanes, gangs, build_gang); });
    return gangs * lanes;
  }

  TaskBuilder& code_;
  const LoopBody& body_;
  Values coordinates_;
  Expression start_;
  Expression count_;
};

}  // namespace

/// Where each item is a whole row, the rows of one plane get a loop of their own, which shares their set-up.
void build_cpu_range(TaskBuilder& code, const Strategy& strategy, const LoopBody& body) {
  const int axes = static_cast<int>(code.task.bounds.size()) / 2;
  const int last = axes - 1;
  const auto begin = [&](int axis) { return code.input(code.task.bounds[axis], Type::i32); };
  const auto extent = [&](int axis) {
    return code.input(code.task.bounds[axes + axis], Type::i32).as(Type::i64) - begin(axis).as(Type::i64);
  };
  const Expression segment_length = code.input({Input::Kind::segment_length}, Type::i64);
  const Expression segments = (extent(last) + segment_length - 1) / segment_length;
  const Expression end = code.argument(Task::end);

  const std::optional<InteriorStrategy>& interior = strategy.interior;
  std::optional<Expression> is_all_interior;
  if (interior && interior->motion_of_all_rows) {
    Values corner;
    for (int axis = 0; axis < axes; ++axis) corner.push_back(begin(axis));
    is_all_interior = extent(last).apply(Op::less_equal, body.measure_interior(corner));
  }

  const auto is_left = [&](const Values& item) { return Values{item[0], code(item[0]) < end}; };
  code.builder.while_({code.argument(Task::begin)}, is_left, [&](const Values& state) {
    const Expression item = code(state[0]);
    Values coordinates(axes);
    Expression row = item / segments;
    for (int axis = last - 1; axis >= 0; --axis) {
      coordinates[axis] = begin(axis) + (axis == 0 ? row : row % extent(axis)).as(Type::i32);
      row = row / extent(axis);
    }
    const Expression first = (axes == 1 ? item : item % segments) * segment_length;
    const Expression count = segment_length.apply(Op::min, extent(last) - first).as(Type::i32);
    const auto build_segment = [&] {
      SegmentBuilder segment(code, body, coordinates, begin(last) + first.as(Type::i32), count);
      if (is_all_interior)
        return segment.build_once(*interior, is_all_interior->select(count, code.constant(Type::i32, 0)));
      interior ? segment.build_in_turns(*interior) : segment.build_plainly();
    };
    if (axes == 1) {
      build_segment();
      return Values{item + 1};
    }
    const Expression first_row = code(coordinates[last - 1]);
    const Expression rows_left =
        code.input(code.task.bounds[axes + last - 1], Type::i32).as(Type::i64) - first_row.as(Type::i64);
    const Expression rows =
        segments.equals(1).select(rows_left.apply(Op::min, end - item), code.constant(Type::i64, 1));
    code.builder.for_(first_row, first_row + rows.as(Type::i32), [&](Value each) {
      coordinates[last - 1] = each;
      build_segment();
    });
    return Values{item + rows};
  });
}

}  // namespace lacuna::detail::passes
