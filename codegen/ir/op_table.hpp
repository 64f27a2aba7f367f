#pragma once

#include <string_view>

#include <lacuna/runtime/values/op.hpp>

namespace lacuna::detail::ir {

enum class Effect : std::uint8_t {
  none,     ///< depends on its operands alone, and is safe to run anywhere: it can be shared, moved and removed
  reads,    ///< can be removed if unused, but not moved
  writes,   ///< always stays
  regions,  ///< has the effects of what it holds
};

/// Which types an arithmetic operation takes. All its operands have the same one.
enum class Domain : std::uint8_t { special, any, numbers, integers, bits, floats };

enum class Level : std::uint8_t { both, abstract, lowered };

struct OpInfo {
  Op op;
  std::string_view name;
  int operands;  ///< -1 if the count varies
  Domain domain = Domain::special;
  Effect effect = Effect::none;
  Level level = Level::both;
};

const OpInfo& info(Op op);

/// Whether the result comes from a maths library. Of those, only `fmod` is exactly specified.
constexpr bool is_transcendental(Op op) { return op >= Op::sin && op <= Op::hypot; }

constexpr bool is_access(Op op) { return op >= Op::load && op <= Op::append; }
constexpr bool is_write(Op op) { return op == Op::store || op == Op::atomic || op == Op::fetch || op == Op::claim; }
/// Whether it is a write whose result depends on which iterations came before.
constexpr bool takes_turns(Op op) { return op == Op::fetch || op == Op::claim; }
/// Whether a combiner is one that reductions and derivatives know.
constexpr bool is_reduction(Op combiner) { return combiner == Op::add || combiner == Op::min || combiner == Op::max; }
constexpr bool is_parallel_loop(Op op) { return op == Op::parallel_for || op == Op::for_each; }
constexpr bool is_loop(Op op) { return op == Op::for_ || op == Op::while_ || is_parallel_loop(op); }

}  // namespace lacuna::detail::ir
