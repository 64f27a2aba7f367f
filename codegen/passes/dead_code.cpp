#include "codegen/passes/dead_code.hpp"

#include <algorithm>
#include <ranges>

namespace lacuna::detail::passes {
namespace {

using namespace ir;

/// Where the lists of a structured instruction hold its carried values: entry k of each belongs to result k.
struct Carrying {
  bool operands = false;  ///< operands and region arguments end with them
  bool yields = false;    ///< yields begin with them
};

/// A `cached` keeps all its results, since the other users of its cache may need them.
Carrying carrying(Op op) {
  const bool loop = op == Op::for_ || op == Op::while_;
  return {loop, loop || op == Op::if_ || op == Op::group_by};
}

class Liveness {
 public:
  explicit Liveness(const Function& function) : live_(function.types.size()) {
    mark(function.body.yields);
    do {
      changed_ = false;
      visit(function.body);
    } while (changed_);
  }

  void sweep(Region& region) const {
    std::erase_if(region.body, [&](const Instruction& instruction) { return !is_needed(instruction); });
    for (Instruction& instruction : region.body) {
      for (Region& inner : instruction.regions) sweep(inner);
      if (carrying(instruction.op).yields) drop_dead_carried(instruction);
      if (instruction.op == Op::read) drop_dead_offsets(instruction);
    }
  }

 private:
  void mark(Value value) {
    changed_ |= !live_[value.id];
    live_[value.id] = true;
  }

  void mark(std::span<const Value> values) {
    for (const Value value : values) mark(value);
  }

  [[nodiscard]] bool is_needed(const Instruction& instruction) const {
    const auto holds_needed = [&](const Region& region) {
      return std::ranges::any_of(region.body, [&](const Instruction& inner) { return is_needed(inner); });
    };
    const bool may_never_end = instruction.op == Op::while_ && !instruction.attributes.passive;
    return info(instruction.op).effect == Effect::writes || may_never_end ||
           std::ranges::any_of(instruction.results, [&](Value result) { return live_[result.id]; }) ||
           std::ranges::any_of(instruction.regions, holds_needed);
  }

  void visit(const Region& region) {
    for (const Instruction& instruction : std::views::reverse(region.body)) {
      if (!is_needed(instruction)) continue;
      const Carrying carries = carrying(instruction.op);
      const std::size_t count = instruction.results.size();
      mark(std::span(instruction.operands).first(instruction.operands.size() - (carries.operands ? count : 0)));
      for (std::size_t index = 0; carries.yields && index < count; ++index) mark_carried(instruction, index);
      for (const Region& inner : instruction.regions) {
        mark(std::span(inner.yields).subspan(carries.yields ? count : 0));
        visit(inner);
      }
    }
  }

  /// A carried value lives as a whole: its result, arguments, initial value and yields.
  void mark_carried(const Instruction& instruction, std::size_t index) {
    const bool is_loop = carrying(instruction.op).operands;
    const auto from_end = static_cast<std::ptrdiff_t>(instruction.results.size() - index);
    for (const Region& region : instruction.regions) {
      if (is_loop && live_[region.arguments.end()[-from_end].id]) mark(instruction.results[index]);
    }
    if (!live_[instruction.results[index].id]) return;
    if (is_loop) mark(instruction.operands.end()[-from_end]);
    for (const Region& region : instruction.regions) mark(region.yields[index]);
  }

  void drop_dead_carried(Instruction& instruction) const {
    const bool is_loop = carrying(instruction.op).operands;
    for (std::ptrdiff_t index = std::ssize(instruction.results) - 1; index >= 0; --index) {
      if (live_[instruction.results[index].id]) continue;
      const std::ptrdiff_t from_end = std::ssize(instruction.results) - index;
      for (Region& region : instruction.regions) {
        region.yields.erase(region.yields.begin() + index);
        if (is_loop) region.arguments.erase(region.arguments.end() - from_end);
      }
      if (is_loop) instruction.operands.erase(instruction.operands.end() - from_end);
      instruction.results.erase(instruction.results.begin() + index);
    }
  }

  void drop_dead_offsets(Instruction& read) const {
    std::vector<std::int64_t>& offsets = read.attributes.offsets;
    for (std::ptrdiff_t index = std::ssize(offsets) - 1; index >= 0; --index) {
      if (live_[read.results[index].id]) continue;
      offsets.erase(offsets.begin() + index);
      read.results.erase(read.results.begin() + index);
    }
  }

  std::vector<bool> live_;
  bool changed_ = false;
};

}  // namespace

void remove_dead_code(Function& function) { Liveness(function).sweep(function.body); }

}  // namespace lacuna::detail::passes
