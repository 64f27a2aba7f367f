#include "codegen/passes/unroll.hpp"

#include "codegen/ir/expression.hpp"
#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

class Unroller : public Rewriter {
 public:
  explicit Unroller(const Function& kernel) : Rewriter(kernel), defined_by_(definitions(kernel)) {}

 private:
  static constexpr std::int64_t most_trips = 64;
  static constexpr std::int64_t most_instructions = 2000;
  static constexpr std::int64_t most_accesses = 128;

  struct Size {
    std::int64_t instructions = 0;
    std::int64_t accesses = 0;
  };

  Values rewrite(const Instruction& instruction) override {
    if (builder_.depth() == 0) {
      is_parallel_ = is_parallel_loop(instruction.op);
      if (is_parallel_) lane_coordinate_ = instruction.regions[0].arguments.back();
    }
    if (is_parallel_ && !is_unrolled(instruction) && walks_along_rows(instruction)) return unroll_in_part(instruction);
    if (!is_parallel_ || !is_unrolled(instruction)) return copy(instruction);
    const Type type = source_.type(instruction.operands[0]);
    Values carried = mapped(std::span(instruction.operands).subspan(2));
    for (std::int64_t count = *constant_of(instruction.operands[0]); count < *constant_of(instruction.operands[1]);
         ++count)
      carried = inline_region(instruction.regions[0], joined({builder_.constant(type, count)}, carried));
    return carried;
  }

  /// Whether it is a short loop in which each lane loads along a row of its own, as in a product of a matrix and a
  /// vector.
  [[nodiscard]] bool walks_along_rows(const Instruction& loop) const {
    constexpr int most_in_body = 16;
    if (loop.op != Op::for_ || size_of(loop.regions[0]).instructions > most_in_body) return false;
    return std::ranges::any_of(loop.regions[0].body, [&](const Instruction& each) {
      return each.op == Op::load && each.operands.size() > 1 && each.operands.back() == loop.regions[0].arguments[0] &&
             std::ranges::count(each.operands, lane_coordinate_) > 0;
    });
  }

  /// Four trips at a time, whose loads are then one short vector for each lane, and then the rest.
  Values unroll_in_part(const Instruction& loop) {
    constexpr int trips = 4;
    const Expression begin(builder_, mapped(loop.operands[0]));
    const Expression end(builder_, mapped(loop.operands[1]));
    const Expression groups = (end.apply(Op::max, begin) - begin) / trips;
    const auto run_group = [&](const Values& state) {
      const Expression first = begin + Expression(builder_, state[0]) * trips;
      Values carried(state.begin() + 1, state.end());
      for (int trip = 0; trip < trips; ++trip)
        carried = inline_region(loop.regions[0], joined({first + trip}, carried));
      return carried;
    };
    const Values carried =
        builder_.for_(builder_.constant(Type::i32, 0), groups, mapped(std::span(loop.operands).subspan(2)), run_group);
    return builder_.for_(begin + groups * trips, end, carried,
                         [&](const Values& state) { return inline_region(loop.regions[0], state); });
  }

  [[nodiscard]] std::optional<std::int64_t> constant_of(Value value) const {
    const Instruction* const definition = defined_by_[value.id];
    if (definition == nullptr || definition->op != Op::constant || source_.type(value) != Type::i32)
      return std::nullopt;
    return definition->attributes.immediate;
  }

  /// The size of the loop once it is unrolled, if it is to be. Inner loops come first.
  [[nodiscard]] std::optional<Size> unrolled_size(const Instruction& loop) const {
    if (loop.op != Op::for_ || !constant_of(loop.operands[0]) || !constant_of(loop.operands[1])) return std::nullopt;
    const std::int64_t trips = *constant_of(loop.operands[1]) - *constant_of(loop.operands[0]);
    if (trips < 1 || trips > most_trips) return std::nullopt;
    const Size body = size_of(loop.regions[0]);
    const Size size{trips * body.instructions, trips * body.accesses};
    if (size.accesses == 0 || size.accesses > most_accesses || size.instructions > most_instructions)
      return std::nullopt;
    return size;
  }

  [[nodiscard]] bool is_unrolled(const Instruction& loop) const { return unrolled_size(loop).has_value(); }

  [[nodiscard]] Size size_of(const Region& region) const {
    Size total;
    const auto add = [&](Size part) {
      total = {total.instructions + part.instructions, total.accesses + part.accesses};
    };
    for (const Instruction& instruction : region.body) {
      if (const std::optional<Size> unrolled = unrolled_size(instruction)) {
        add(*unrolled);
      } else if (is_loop(instruction.op)) {
        add({most_instructions, 0});  // copies of a real loop gain nothing
      } else {
        add({1, is_access(instruction.op) ? 1 : 0});
        for (const Region& inner : instruction.regions) add(size_of(inner));
      }
    }
    return total;
  }

  std::vector<const Instruction*> defined_by_;
  bool is_parallel_ = false;
  Value lane_coordinate_;
};

}  // namespace

Function unroll_short_loops(const Function& kernel) { return Unroller(kernel).run(); }

}  // namespace lacuna::detail::passes
