// The exact test for races; race_checks.hpp says when it runs. In `x[to[n]] = 2 * x[to[n]]`, iteration n records a load
// and a store in `stamps[to[n]]`. A second iteration with the same `to[n]` finds the first one's stamp, which is a
// fault.
#pragma once

#include "codegen/ir/expression.hpp"
#include "runtime/module/race_notes.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

/// The index of the note for an element. A field's note is at the coordinates as they came out, even if they wrapped
/// around on the way.
ir::Values index_of_note(ir::Builder& builder, const ResourceType& notes, ir::Values index);

/// For a cell of the resource `used`: the first cell of the node `asked` in that cell of its decider which holds both.
ir::Values deciding_cell(ir::Builder& builder, const Signature& signature, int used, ir::Values cell, int asked);

/// Builds the code with which one iteration of a loop uses stamps.
class Stamper {
 public:
  /// A stamp has a bit for each of so many kinds of access.
  static constexpr int kind_count = 7;
  static constexpr std::int64_t all_kinds = (1 << kind_count) - 1;

  /// `loop` counts the checked loops of the kernel before this one.
  Stamper(ir::Builder& builder, const Signature& signature, int loop, const ir::Values& coordinates);

  /// Adds the kinds to the element's stamp. Gives false if two iterations have then used the element, in two ways.
  ir::Expression update(RaceNotes::Stamps stamps, const ir::Values& index, std::int64_t kinds);
  /// Whether any iteration has added one of the kinds so far.
  ir::Expression has_any(RaceNotes::Stamps stamps, const ir::Values& index, std::int64_t kinds);
  /// Gives whether this iteration is the first to claim the element.
  ir::Expression claim(RaceNotes::Stamps stamps, const ir::Values& index);

 private:
  ir::Expression own_stamp(RaceNotes::Stamps stamps);
  ir::Expression load(RaceNotes::Stamps stamps, const ir::Values& index, bool is_claim = false);
  ir::Expression swap(RaceNotes::Stamps stamps, const ir::Values& index, ir::Value old, ir::Value wanted,
                      bool is_claim = false);

  ir::Builder& builder_;
  const Signature& signature_;
  int loop_;
  const ir::Values& coordinates_;
};

}  // namespace lacuna::detail::passes
