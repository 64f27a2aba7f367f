// What settle_ties.hpp computes alongside each value.
#pragma once

#include "codegen/autodiff/kinks/jets.hpp"
#include "codegen/autodiff/kinks/settle_ties.hpp"
#include "codegen/autodiff/partials.hpp"

namespace lacuna::detail::autodiff {

/// The three places where the code is evaluated. Comparing `ahead` with `closer` shows whether derivatives are bounded,
/// and comparing `ahead` with `behind` shows whether both sides agree.
enum Place : std::uint8_t { ahead, closer, behind };
inline constexpr std::array all_places{ahead, closer, behind};

/// How far those places are from the inputs, for one function.
class Places {
 public:
  /// The distance of `ahead`, and of the other two places. Their fourth powers, and the derivatives of a root of those
  /// powers, fit a double.
  static constexpr double far = 0x1p-100;
  static constexpr double near = 0x1p-110;

  Places(const Kinks& kinks, ir::Builder& builder, Settling settling)
      : moves_zeros(
            !std::ranges::all_of(kinks.instructions, [&](const auto* kink) { return is_plain_corner(*kink, kinks); })),
        has_edges(settling == Settling::first_derivative && !kinks.edge_roots.empty()),
        builder_(builder) {}

  [[nodiscard]] JetArithmetic at(Place place) const {
    return {builder_, !moves_zeros ? 0 : place == ahead ? far : near};
  }

  /// Corners alone need no zero moved, and zeros in the derivatives then stay exact.
  const bool moves_zeros;
  /// Whether a place may have to turn back, to stay in the domain of a root.
  const bool has_edges;

 private:
  /// The sign that `copysign` takes from a curved zero may show only in a higher derivative, as that of x^3 does.
  static bool is_plain_corner(const ir::Instruction& kink, const Kinks& kinks) {
    return has_corner(kink.op) && (kink.op != Op::copysign || kinks.is_linear(kink.operands[1]));
  }

  ir::Builder& builder_;
};

struct Shadow {
  std::array<Jet, all_places.size()> jets;
  /// The point `ahead`, with the derivatives of the chosen piece. A boolean has the gap between the compared numbers
  /// that tie, and the slope of its jet `ahead` is that gap's.
  ir::Value piece;
  ir::Value follows_tie;  ///< a boolean

  /// Every value that a branch or a loop must carry.
  std::vector<ir::Value*> members() {
    std::vector<ir::Value*> all{&piece, &follows_tie};
    for (Jet& jet : jets) {
      for (const auto member : Jet::members) all.push_back(&(jet.*member));
    }
    return all;
  }
};

}  // namespace lacuna::detail::autodiff
