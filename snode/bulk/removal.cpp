#include "snode/bulk/removal.hpp"

#include "core/fail.hpp"
#include "snode/bulk/interior.hpp"
#include "snode/bulk/morphology.hpp"
#include "snode/bulk/node_cells.hpp"
#include "snode/bulk/prune.hpp"
#include "snode/storage/changes.hpp"

namespace lacuna::detail {
namespace {

void deactivate_set(TreeStorage& tree, int node, const CellSet& cells, Inactive fill) {
  deactivate(tree, node, cells, fill);
}

void deactivate_set(TreeStorage& tree, int node, const GpuCellSet& cells, Inactive fill) {
  deactivate(*OnGpu(tree, Use::write), node, cells, fill);
}

bool has_negative(const FieldInfo& field, Inactive which) {
  return (field.constant(which)[field.element.bytes() - 1] & std::byte{0x80}) != std::byte{};
}

/// A field of signed numbers whose two constants have opposite signs.
bool is_level_set(const FieldInfo& field) {
  using enum ScalarType;
  const ScalarType type = field.element.scalar;
  const bool is_signed = is_float(type) || type == i8 || type == i16 || type == i32 || type == i64;
  return is_signed && field.members == 1 && field.element.components == 1 &&
         has_negative(field, Inactive::background) != has_negative(field, Inactive::interior);
}

/// Works out every set first, and only then changes the tree. `Tree` is a TreeStorage or a GpuTree.
template <class Tree, class Set>
class CellRemover {
 public:
  CellRemover(std::string_view operation, const NodeHandle& node, Tree& tree, const Set* active)
      : operation_(operation),
        handle_(node),
        tree_(tree),
        structure_(tree.structure()),
        active_(active),
        node_(node.index),
        decider_(structure_.decider_of(node_)) {}

  void run(Set removed, std::optional<Inactive> fill) {
    std::optional<Set> inside = fill || removed.empty() ? std::nullopt : find_inside(removed);
    if (inside) {
      plan(removed - *inside, Inactive::background);
      plan(*std::move(inside), Inactive::interior);
    } else {
      plan(std::move(removed), fill.value_or(Inactive::background));
    }
    const auto apply = [steps = steps_](TreeStorage& target) {
      for (const Step& step : steps) deactivate_set(target, step.node, *step.cells, step.fill);
    };
    note_arguments({fill ? static_cast<int>(*fill) : -1});
    announce_topology(operation_, handle_.tree(), apply);
    apply(*handle_.tree());
    prune_above(*handle_.tree(), node_);
  }

 private:
  struct Step {
    int node;
    std::shared_ptr<const Set> cells;
    Inactive fill;
  };

  /// The subset of the cells whose sign is the interior's; or nothing if there is no level set.
  [[nodiscard]] std::optional<Set> find_inside(const Set& cells) const {
    std::optional<Set> inside;
    for (int field = 0; field < std::ssize(structure_.fields); ++field) {
      const FieldInfo& info = structure_.fields[field];
      if (!is_level_set(info) || !structure_.contains(node_, info.node)) continue;
      if (structure_.owner_of(info.node) != node_) refuse(field, "is on a finer node");
      Set positive = cells - cells_passing(tree_, field, ValueTest::negative);
      Set own = has_negative(info, Inactive::interior) ? cells - positive : std::move(positive);
      if (inside && !((own - *inside).empty() && (*inside - own).empty()))
        refuse(field, "differs in sign from another on its node");
      inside = std::move(own);
    }
    return inside;
  }

  [[noreturn]] void refuse(int field, std::string_view cause) const {
    fail("{} cannot keep the signs of {}, a level set that {}; give `erode` or `intersect` the constant to fill with",
         operation_, structure_.describe_field(field), cause);
  }

  [[nodiscard]] Set cells_above(const Set& cells, int node) const {
    return coarsened(cells, {.factors = span_of(structure_.nodes[decider_], structure_.nodes[node])});
  }

  /// Dense cells cannot be inactive, so the sparse cell above them goes once all of them have the same constant.
  void plan(Set cells, Inactive fill) {
    const auto shared = std::make_shared<const Set>(std::move(cells));
    steps_.push_back({node_, shared, fill});
    if (decider_ == node_ || decider_ == 0) return;
    std::optional<Set> emptied =
        without_other_data(cells_above(*shared, node_) - cells_above(*active_ - *shared, node_), fill);
    if (emptied) steps_.push_back({decider_, std::make_shared<const Set>(*std::move(emptied)), fill});
  }

  [[nodiscard]] bool is_beside(int node) const {
    return structure_.contains(decider_, node) && !structure_.contains(node_, node);
  }

  /// The decider's cells in which no other node has an active sparse cell, or a value other than the constant.
  [[nodiscard]] std::optional<Set> without_other_data(Set cells, Inactive fill) const {
    for (int node = decider_ + 1; node < std::ssize(structure_.nodes) && !cells.empty(); ++node) {
      if (is_beside(node) && structure_.nodes[node].kind != NodeKind::dense)
        cells = cells - cells_above(active_set(tree_, node), node);
    }
    const ValueTest differs = fill == Inactive::background ? ValueTest::not_background : ValueTest::not_interior;
    for (int field = 0; field < std::ssize(structure_.fields) && !cells.empty(); ++field) {
      const FieldInfo& info = structure_.fields[field];
      if (info.members == 0 || !is_beside(info.node)) continue;
      if (structure_.decider_of(info.node) != decider_) {
        if (has_interior(structure_, field)) return std::nullopt;  // its inactive cells hold data too
      } else if (info.gradient >= 0) {
        return std::nullopt;  // a value that happens to equal the constant still has a derivative
      } else {
        cells = cells - cells_above(cells_passing(tree_, field, differs), info.node);
      }
    }
    return cells;
  }

  std::string_view operation_;
  const NodeHandle& handle_;
  Tree& tree_;
  const Structure& structure_;
  const Set* active_;  // needed only for a dense node
  int node_;
  int decider_;
  std::vector<Step> steps_;
};

}  // namespace

void remove_cells(std::string_view operation, const NodeHandle& node, TreeStorage& tree, const CellSet& active,
                  CellSet removed, std::optional<Inactive> fill) {
  CellRemover(operation, node, tree, &active).run(std::move(removed), fill);
}

void remove_cells(std::string_view operation, const NodeHandle& node, GpuTree& tree, const GpuCellSet& active,
                  GpuCellSet removed, std::optional<Inactive> fill) {
  CellRemover(operation, node, tree, &active).run(std::move(removed), fill);
}

void remove_sparse_cells(std::string_view operation, const NodeHandle& node, CellSet removed,
                         std::optional<Inactive> fill) {
  CellRemover<TreeStorage, CellSet>(operation, node, *node.tree(), nullptr).run(std::move(removed), fill);
}

}  // namespace lacuna::detail
