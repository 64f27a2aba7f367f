// What the branches around an access say about the iterations that reach it.
//
// In a red-black sweep, `if_((i + j) % 2 == 0, [&] { x(i, j) = x(i - 1, j) + ...; })`, the indices alone say that
// iteration (i, j) reads what (i - 1, j) writes. But only one of those two passes the test.
#pragma once

#include "codegen/analysis/accesses.hpp"

namespace lacuna::detail::passes {

class Conditions {
 public:
  explicit Conditions(const LoopAccesses& loop);

  /// The innermost region that holds the access.
  [[nodiscard]] const ir::Region* region_of(const MemoryAccess& access) const { return place_of(access).path.back(); }
  /// Whether `first` has run whenever `second` does, or will have by the end of its own region.
  [[nodiscard]] bool runs_whenever(const MemoryAccess& first, const MemoryAccess& second) const;
  /// Whether the access runs only after `is_active` has held for its cell.
  [[nodiscard]] bool finds_cell_active(const MemoryAccess& access) const;
  /// Whether two iterations in which the accesses would meet cannot both pass a test of a remainder.
  [[nodiscard]] bool keep_apart(const MemoryAccess& a, const MemoryAccess& b) const;

 private:
  struct Fact {
    ir::Value condition;
    bool holds;

    bool operator==(const Fact&) const = default;
  };

  struct Place {
    std::vector<const ir::Region*> path;  ///< from the loop's body inward
    std::vector<Fact> facts;
  };

  /// All iterations with some fact leave the same remainder when `form` is divided by `modulus`.
  struct Congruence {
    IndexForm form;
    std::int64_t modulus;
  };

  void visit(const ir::Region& region, Place place);
  void add_fact(std::vector<Fact>& facts, Fact fact) const;
  [[nodiscard]] const Place& place_of(const MemoryAccess& access) const { return places_.at(access.instruction); }
  [[nodiscard]] std::optional<std::int64_t> constant_of(ir::Value value) const;
  [[nodiscard]] std::optional<Congruence> congruence_of(Fact fact) const;
  [[nodiscard]] std::optional<Congruence> congruence_of(ir::Value remainder, const IndexForm& other, bool equal) const;
  [[nodiscard]] bool is_broken_by(const Congruence& congruence, std::span<const std::int64_t> step) const;

  const LoopAccesses& loop_;
  std::map<const ir::Instruction*, Place> places_;
};

}  // namespace lacuna::detail::passes
