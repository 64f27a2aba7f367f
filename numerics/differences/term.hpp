// A stencil is a graph of scalar terms, each of which has a value at every cell and on every face.
#pragma once

#include <bitset>

#include "numerics/differences/source.hpp"

namespace lacuna::detail::differences {

/// `scale` times the sum over the taps of `weight` times the operand `halves` half cells away. The weights are
/// integers, so that they cancel exactly, and at least one is positive.
struct WeightedSum {
  struct Tap {
    Offset halves;
    int weight;
  };

  std::vector<Tap> taps;
  double scale = 1;
};

struct Term;
using TermPointer = std::shared_ptr<const Term>;
using Terms = std::vector<TermPointer>;

struct Term {
  struct Read {
    std::shared_ptr<const Source> source;
    int component;
  };

  /// Its value is all the results of the formula. A Pick takes one of them.
  struct Call {
    std::shared_ptr<const Formula> formula;
  };

  struct Constant {
    double value;
  };

  struct Pick {
    int component;
  };

  struct Arithmetic {
    Op op;
  };

  struct Difference {
    WeightedSum sum;
    int order = 0;  ///< of the interpolations in the operand, or 0 to keep the enclosing order
    /// Replaces `sum` where the result is wanted half a cell along `axis` from the operand's natural locations.
    std::optional<WeightedSum> between{};
    int axis = 0;
  };

  std::variant<Read, Call, Constant, Pick, Arithmetic, Difference> action;
  ScalarType type;
  Terms operands{};
  /// The axes along which the term is staggered: its natural locations, with the most compact stencil, are the faces.
  std::bitset<max_axes> on_faces{};
  int depth = 0;

  // Set by `discretize`, after which a Read loads a whole element and a Pick takes each component.
  Offset offset{};  ///< of a Read in cells, and of a Call in half cells
  int index = 0;    ///< in Discretized::terms

  /// Null unless the term is a Read.
  [[nodiscard]] const Source* source() const {
    const Read* const read = std::get_if<Read>(&action);
    return read != nullptr ? read->source.get() : nullptr;
  }
};

/// Sets `depth` and `on_faces` from the operands. The term is staggered along an axis if any operand is, except that
/// the given `on_faces` swaps cells and faces along its axes. Throws UsageError if the term is too deep.
TermPointer make_term(Term term);
TermPointer arithmetic(Op op, Terms operands);

/// Throws UsageError for an empty handle.
const Terms& components_of(const Handle& stencil);
int axes_of(const Handle& stencil);
Handle make_stencil(Terms components, int axes);

/// Applies `function` to each component.
Handle map_components(const Handle& stencil, const std::function<TermPointer(const TermPointer&)>& function);

}  // namespace lacuna::detail::differences
