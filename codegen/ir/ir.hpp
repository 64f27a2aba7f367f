// Structured SSA. Control flow owns regions, and a value that crosses a region's border is an argument or a yield.
#pragma once

#include <algorithm>
#include <compare>
#include <set>
#include <span>
#include <vector>

#include "codegen/ir/op_table.hpp"
#include "runtime/values/type.hpp"

namespace lacuna::detail::ir {

struct Value {
  int id = -1;

  explicit operator bool() const { return id >= 0; }
  auto operator<=>(const Value&) const = default;
};

using Values = std::vector<Value>;

/// How much of the memory around a `read` or `write` is known to be this gang's.
enum class Reach : std::uint8_t {
  active_lanes,  ///< only the addresses of the active lanes
  all_lanes,     ///< the addresses of all lanes, so inactive lanes' may be read
  whole_row,     ///< the addresses of all lanes and a little more, so inactive lanes' may be read and written back
  shared,        ///< none: another thread may be publishing this word, so reading acquires and writing is atomic
  watched,       ///< none, but the word publishes nothing else, so reading need not acquire
  on_chip,       ///< none: it is in the shared memory of a GPU's block of threads
  indexed,       ///< those of the active lanes and, if there are any, the address with its varying index set to 0
  clustered,     ///< the same as `indexed`, and the lanes usually have one or two addresses
  streamed,      ///< as `active_lanes`, and an aligned row is written past the cache
};

/// The lanes, seen as a box with an axis of `extent` lanes, `stride` apart. Each takes the value `distance` further
/// along that axis, from `low` or, past its end, from `high`.
struct LaneShift {
  std::int16_t stride;
  std::int16_t extent;
  std::int32_t distance;
};

/// The slots in a cache of `cached`.
inline constexpr int lookup_cache_slots = 64;

/// What an instruction has beside values. The table of operations says which of these each one uses.
struct Attributes {
  std::int64_t immediate = 0;
  int resource = -1;
  Op combiner = Op::add;
  Reach reach = Reach::active_lanes;
  bool independent = false;  ///< the user vouches that the iterations do not race
  bool is_checked = false;   ///< the indices do not rule out a race, so the loop is checked as it runs
  bool in_order = false;     ///< the iterations run one at a time, so that lists get the same order on every run
  bool passive = false;
  bool is_exclusive = false;  ///< of a write: any other write to the element by another iteration is a race
  /// Of a load or a fetch: the result is equally good if the iterations make the access in another order, or all make
  /// it a second time.
  bool is_idempotent = false;
  /// Of an access: its operands end with a guard for each axis, and it is outside the layout unless all guards hold.
  bool is_guarded = false;
  /// Of an access: probably only the iterations at a border make it.
  bool is_rare = false;
  /// Of an `accumulate`: another follows, before any other effect. Each lane may then do both before the next lane
  /// does.
  bool is_continued = false;
  /// Of an atomic: the only component that it changes, or -1. In a sum or an extremum, the other terms are neutral.
  int component = -1;
  /// Of a lowered access to several numbers: the bytes from the address to each, in increasing order.
  std::vector<std::int64_t> offsets{};
  std::vector<Op> reductions{};  ///< the combiner of each result
};

struct Instruction;

struct Region {
  Values arguments;
  std::vector<Instruction> body;
  Values yields;
};

struct Instruction {
  Op op = Op::constant;
  Values operands{};
  Attributes attributes{};
  std::vector<Region> regions{};
  Values results{};
  /// The innermost construct of the source that holds this, as an index into the trace's locations, or -1.
  int location = -1;

  [[nodiscard]] Value result() const { return results.front(); }
  /// Whether a write changes the component.
  [[nodiscard]] bool changes(int component) const {
    return attributes.component < 0 || attributes.component == component;
  }
};

struct Function {
  std::vector<Type> types;  ///< of each value
  Region body;

  [[nodiscard]] Type type(Value value) const { return types[value.id]; }
  [[nodiscard]] std::vector<Type> types_of(std::span<const Value> values) const {
    std::vector<Type> result;
    result.reserve(values.size());
    for (const Value value : values) result.push_back(type(value));
    return result;
  }
};

/// Calls `visit` on every instruction in the region and below it, in program order.
template <class Visit>
void walk(const Region& region, const Visit& visit) {
  for (const Instruction& instruction : region.body) {
    visit(instruction);
    for (const Region& inner : instruction.regions) walk(inner, visit);
  }
}

template <class Visit>
void walk(Region& region, const Visit& visit) {
  for (Instruction& instruction : region.body) {
    visit(instruction);
    for (Region& inner : instruction.regions) walk(inner, visit);
  }
}

/// The same for one instruction and what it holds.
template <class Visit>
void walk(const Instruction& instruction, const Visit& visit) {
  visit(instruction);
  for (const Region& inner : instruction.regions) walk(inner, visit);
}

template <class Code, class Predicate>
bool any_instruction(const Code& code, const Predicate& predicate) {
  bool found = false;
  walk(code, [&](const Instruction& instruction) { found = found || predicate(instruction); });
  return found;
}

/// Whether anything in a `while` can report a fault. If so, the loop stops once the launch has one,
/// since the value of a skipped access might keep it going for ever.
inline bool can_fault(const Instruction& loop) {
  const auto faults = [](const Instruction& instruction) {
    return instruction.op == Op::check || is_access(instruction.op);
  };
  return any_instruction(loop.regions[0], faults) || any_instruction(loop.regions[1], faults);
}

/// For each value, the instruction that has it as a result; null for a region's argument.
inline std::vector<const Instruction*> definitions(const Function& function) {
  std::vector<const Instruction*> result(function.types.size());
  walk(function.body, [&](const Instruction& instruction) {
    for (const Value value : instruction.results) result[value.id] = &instruction;
  });
  return result;
}

/// The values that the instruction uses, in its regions too, and does not define. They are in increasing order.
inline Values free_values(const Instruction& outer) {
  std::set<Value> used;
  std::set<Value> defined;
  walk(outer, [&](const Instruction& instruction) {
    used.insert(instruction.operands.begin(), instruction.operands.end());
    defined.insert(instruction.results.begin(), instruction.results.end());
    for (const Region& region : instruction.regions) {
      defined.insert(region.arguments.begin(), region.arguments.end());
      used.insert(region.yields.begin(), region.yields.end());
    }
  });
  Values result;
  std::ranges::set_difference(used, defined, std::back_inserter(result));
  return result;
}

inline Values joined(Values first, std::span<const Value> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace lacuna::detail::ir
