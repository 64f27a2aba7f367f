#include "tape/kernels/written_ranges.hpp"

#include <climits>

#include "runtime/values/evaluate.hpp"

namespace lacuna::detail {

using ir::Attributes;
using ir::Domain;
using ir::Function;
using ir::Instruction;
using ir::Value;
using ir::Values;

/// The range of each integer in one launch.
class WrittenRanges::Bounds {
 public:
  struct Interval {
    std::int64_t low;
    std::int64_t high;
  };
  using Known = std::optional<Interval>;

  Bounds(const WrittenRanges& ranges, const Arguments& arguments) : ranges_(ranges), arguments_(arguments) {}

  /// A value that may not fit an `int`, or its own type, counts as unknown. So no sum or product overflows here, and no
  /// known value has wrapped around in the kernel.
  Known of(Value value) {
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    const Type type = ranges_.kernel_.type(value);
    const auto fits = [&](std::int64_t end) {
      return end >= (is_signed(type) ? INT_MIN : 0) && end <= INT_MAX && normalize(type, end) == static_cast<Word>(end);
    };
    const Known interval = is_float(type) ? std::nullopt : find(value);
    return known_[value] = interval && fits(interval->low) && fits(interval->high) ? interval : std::nullopt;
  }

 private:
  static Interval point(Word word) { return {static_cast<std::int64_t>(word), static_cast<std::int64_t>(word)}; }

  Known find(Value value) {
    if (const auto counter = ranges_.counters_.find(value); counter != ranges_.counters_.end()) {
      const Known begin = of(counter->second.first);
      const Known end = of(counter->second.second);
      return begin && end ? Known({begin->low, std::max(end->high - 1, begin->low)}) : std::nullopt;
    }
    const Instruction* const instruction = ranges_.definitions_[value.id];
    if (instruction == nullptr) return std::nullopt;
    const Attributes& attributes = instruction->attributes;
    const Type type = ranges_.kernel_.type(value);
    switch (instruction->op) {
      case Op::constant: return point(attributes.immediate);
      case Op::parameter: return point(normalize(type, arguments_.numbers()[attributes.immediate]));
      case Op::extent: return point(arguments_.resources().extents(attributes.resource)[attributes.immediate]);
      case Op::load: return of_scalar(*instruction, type);
      case Op::cast: return of(instruction->operands[0]);
      case Op::select: return of_select(instruction->operands);
      default: break;
    }
    if (ir::info(instruction->op).domain == Domain::special || instruction->operands.size() != 2) return std::nullopt;
    const Known left = of(instruction->operands[0]);
    const Known right = of(instruction->operands[1]);
    if (!left || !right) return std::nullopt;
    if (left->low != left->high || right->low != right->high) return combine(instruction->op, *left, *right);
    return point(evaluate(instruction->op, ranges_.kernel_.type(instruction->operands[0]), left->low, right->low));
  }

  [[nodiscard]] Known of_scalar(const Instruction& load, Type type) const {
    const Resource& resource = arguments_.resources()[load.attributes.resource];
    if (!resource.array || resource.axes != 0 || resource.array->layout().bytes != size_of(type)) return std::nullopt;
    const auto changes_it = [&](const Instruction* write) {
      return write->attributes.resource == load.attributes.resource;
    };
    if (std::ranges::any_of(ranges_.writes_, changes_it)) return std::nullopt;
    Word word = 0;
    resource.array->read(0, 1, &word);
    return point(normalize(type, word));
  }

  Known of_select(const Values& operands) {
    const Known a = of(operands[1]);
    const Known b = of(operands[2]);
    return a && b ? Known({std::min(a->low, b->low), std::max(a->high, b->high)}) : std::nullopt;
  }

  static Known combine(Op op, Interval a, Interval b) {
    constexpr int widest_shift = 30;
    const bool is_by_positive = a.low >= 0 && b.low > 0;
    switch (op) {
      case Op::add: return Interval{a.low + b.low, a.high + b.high};
      case Op::subtract: return Interval{a.low - b.high, a.high - b.low};
      case Op::min: return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
      case Op::max: return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
      case Op::divide: return is_by_positive ? Known({a.low / b.high, a.high / b.low}) : std::nullopt;
      case Op::remainder: return is_by_positive ? Known({0, std::min(a.high, b.high - 1)}) : std::nullopt;
      case Op::shift_left:
        if (b.low < 0 || b.high > widest_shift) return std::nullopt;
        return combine(Op::multiply, a, {std::int64_t{1} << b.low, std::int64_t{1} << b.high});
      case Op::multiply: {
        const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
        return Interval{low, high};
      }
      default: return std::nullopt;
    }
  }

  const WrittenRanges& ranges_;
  const Arguments& arguments_;
  std::map<Value, Known> known_;
};

WrittenRanges::WrittenRanges(const Function& kernel) : kernel_(kernel), definitions_(definitions(kernel)) {
  walk(kernel.body, [&](const Instruction& each) {
    if (ir::is_write(each.op)) writes_.push_back(&each);
    if (each.op != Op::parallel_for && each.op != Op::for_) return;
    const Values& counters = each.regions[0].arguments;
    const std::size_t axes = each.op == Op::for_ ? 1 : counters.size();
    for (std::size_t axis = 0; axis < axes; ++axis)
      counters_[counters[axis]] = {each.operands[axis], each.operands[axes + axis]};
  });
}

std::optional<Slabs> WrittenRanges::of(const ArrayState& array, const Arguments& arguments) const {
  if (!Slabs::suit(array)) return std::nullopt;
  Bounds bounds(*this, arguments);
  Slabs slabs;
  for (const Instruction* write : writes_) {
    if (arguments.resources()[write->attributes.resource].array.get() != &array) continue;
    Slab thinnest{0, array.size(), array.size()};
    std::int64_t period = array.size();
    for (int axis = 0; const std::int64_t extent : array.extents()) {
      const std::int64_t step = period / extent;
      if (const Bounds::Known index = bounds.of(write->operands[axis++])) {
        // A write that is out of range changes nothing.
        const std::int64_t begin = std::clamp<std::int64_t>(index->low, 0, extent);
        const std::int64_t end = std::clamp<std::int64_t>(index->high + 1, begin, extent);
        const Slab slab{begin * step, (end - begin) * step, period, array.size() / period};
        if (slab.size() < thinnest.size()) thinnest = slab;
      }
      period = step;
    }
    if (!slabs.add(thinnest, array)) return std::nullopt;
  }
  return slabs;
}

bool WrittenRanges::covers(const ArrayState& array, const Arguments& arguments) const {
  Bounds bounds(*this, arguments);
  const std::size_t axes = array.extents().size();
  return std::ranges::any_of(kernel_.body.body, [&](const Instruction& loop) {
    if (loop.op != Op::parallel_for || loop.operands.size() != 2 * axes) return false;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const Bounds::Known begin = bounds.of(loop.operands[axis]);
      const Bounds::Known end = bounds.of(loop.operands[axes + axis]);
      if (!begin || !end || begin->high > 0 || end->low < array.extents()[axis]) return false;
    }
    return std::ranges::any_of(loop.regions[0].body, [&](const Instruction& store) {
      return store.op == Op::store && arguments.resources()[store.attributes.resource].array.get() == &array &&
             std::ranges::equal(std::span(store.operands).first(axes), loop.regions[0].arguments);
    });
  });
}

bool WrittenRanges::takes_extremum(int resource) const {
  return std::ranges::any_of(writes_, [&](const Instruction* write) {
    return write->op == Op::atomic && write->attributes.combiner != Op::add && write->attributes.resource == resource;
  });
}

}  // namespace lacuna::detail
