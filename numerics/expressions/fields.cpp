// Expressions of fields, over the cells that are active in any of them.
#include <lacuna/numerics/reductions.hpp>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "numerics/expressions/field_leaf.hpp"
#include "numerics/expressions/interior_source.hpp"
#include "numerics/expressions/total.hpp"
#include "snode/bulk/cell_lists.hpp"

namespace lacuna::detail {
namespace {

using namespace expressions;

CellTerm cell_term_of(const char* operation, const CellOperand& operand) {
  require_host(fmt::format("'{}' on whole fields", operation));
  if (const auto* term = std::get_if<CellTerm>(&operand)) {
    if (!*term) fail("'{}' was given an expression of fields that has been moved from", operation);
    return *term;
  }
  if (const auto* scalar = std::get_if<ArrayHandle>(&operand))
    return Operands(operation, {scalar, 1}, Operands::Reading::later).terms()[0];
  const auto& field = std::get<FieldHandle>(operand);
  const FieldInfo& info = field.tree()->structure().fields[field.index];
  return std::make_shared<const Term>(Term{.is_differentiable = info.gradient >= 0 || info.tangent >= 0,
                                           .field = std::make_shared<const FieldLeaf>(field)});
}

/// The cells of an expression, as one field for each node that it uses.
class CellUnion {
 public:
  /// `target`, if there is one, comes first. Throws UsageError for fields whose cells do not correspond.
  CellUnion(const char* operation, const Term& term, const FieldHandle* target = nullptr) : operation_(operation) {
    if (target != nullptr) add(*target);
    for (const Term* each : terms_within(term)) {
      if (each->field) add(each->field->handle());
    }
  }

  [[nodiscard]] std::shared_ptr<ContextState> context() const { return fields_[0].tree()->context(); }
  [[nodiscard]] int axes() const { return fields_[0].tree()->structure().axes; }
  [[nodiscard]] int nodes() const { return static_cast<int>(fields_.size()); }
  [[nodiscard]] const FieldHandle& field(int node) const { return fields_[node]; }

  /// In a kernel: a loop over one node's active cells.
  void for_each(int node, const std::function<void(Variables cell)>& body) const {
    const Variable first = begin_for_each(fields_[node], /*independent=*/false, std::source_location::current());
    Components cell(axes());
    for (int axis = 0; axis < axes(); ++axis) cell[axis] = first + axis;
    body(cell);
    record_end();
  }

  /// In a kernel: runs `body` unless an earlier node has the cell, so that each cell counts once.
  void unless_earlier(int node, Variables cell, const std::function<void()>& body) const {
    if (node == 0) return body();
    const Bool is_active = var_of<bool>(record_is_active(fields_[node - 1].node(), cell));
    if_(!is_active, [&] { unless_earlier(node - 1, cell, body); });
  }

 private:
  void add(const FieldHandle& field) {
    const TreeStorage& tree = *field.tree();
    const int node = field.node().index;
    for (const FieldHandle& known : fields_) {
      if (known.tree() != field.tree()) {
        require_same_context(*known.tree()->context(), *tree.context(),
                             fmt::format("the operands of '{}'", operation_));
        continue;
      }
      const int other = known.node().index;
      if (other == node) return;
      const bool are_nested = tree.structure().contains(std::min(node, other), std::max(node, other));
      if (!are_nested || tree.node(node).size == tree.node(other).size) continue;
      fail("the operands of '{}' do not match: fields '{}' and '{}' are on different levels of one tree", operation_,
           known.name(), field.name());
    }
    fields_.push_back(field);
  }

  const char* operation_;
  std::vector<FieldHandle> fields_;
};

/// A row of coordinates for each active cell.
Array<int, 2> list_cells(const FieldHandle& field) {
  TreeStorage& tree = *field.tree();
  require_undistributed(tree, "the product of a field's cells");
  const int axes = tree.structure().axes;
  note_read({{}, field.tree()});
  std::vector<int> coordinates;
  list_active_cells(tree, field.node().index, [&](std::size_t count) {
    coordinates.resize(count * axes);
    return coordinates.data();
  });
  return {tree.context()->owner(), {coordinates.size() / axes, axes}, coordinates};
}

/// A parallel loop has no product among its reductions, so the factors go to an array first.
ArrayHandle factors_of(const Term& term, const CellUnion& cells, ElementType element) {
  std::vector<Array<int, 2>> lists;
  std::int64_t count = 0;
  for (int node = 0; node < cells.nodes(); ++node) count += lists.emplace_back(list_cells(cells.field(node))).size(0);
  ArrayHandle factors = new_totals(cells.context(), element, std::array{to_int(count)}, term.is_differentiable);
  launch(cells.context(), "product", [&] {
    for (int node = 0, first = 0; node < cells.nodes(); first += lists[node++].size(0)) {
      for_each_index(std::array{lists[node].size(0)}, [&](Variables index) {
        const Int row = var_of<int>(index[0]);
        Components cell(cells.axes());
        for (int axis = 0; axis < cells.axes(); ++axis) cell[axis] = variable_as<int>(Int(lists[node](row, axis)));
        const Total factor(element, Op::multiply);
        cells.unless_earlier(node, cell, [&] { factor.include(read_cell(term, cell)); });
        factor.store_to(factors, at(row + number_argument<int>(first)));
      });
    }
  });
  return factors;
}

}  // namespace

CellTerm apply_formula_to_cells(const ElementOperation& operation, ElementLayout result,
                                std::span<const CellOperand> operands, Formula formula) {
  Terms terms;
  for (const CellOperand& operand : operands) terms.push_back(cell_term_of(operation.name, operand));
  Term term = formula_term(operation, result, std::move(terms), std::move(formula));
  if (term.size_bound > most_terms) {
    fail("'{}' takes an expression of fields past {} terms; assign a part of it to a field first", operation.name,
         most_terms);
  }
  return std::make_shared<const Term>(std::move(term));
}

void store_cells(const char* name, const FieldHandle& target, const CellTerm& values) {
  const CellTerm term = cell_term_of(name, values);
  const CellUnion cells(name, *term, &target);
  const std::vector<FieldInfo>& fields = target.tree()->structure().fields;
  const std::optional<InteriorSource> interior = InteriorSource::find(name, target, *term);
  launch(cells.context(), name, [&] {
    if (interior) interior->check(*term);
    for (int node = 1; node < cells.nodes(); ++node)
      cells.for_each(node, [&](Variables cell) { record_activate(target.node(), cell); });
    cells.for_each(0, [&](Variables cell) {
      const Components value = read_cell(*term, cell);
      Variables rest = value;
      for (int member = 0; member < fields[target.index].members; ++member) {
        const int components = fields[target.index + member].element.components;
        record_store(record_load(target, cell, member), rest.first(components));
        rest = rest.subspan(components);
      }
    });
  });
  if (interior) interior->copy();
}

ArrayHandle reduce_cells(const char* name, Op combiner, const CellOperand& values, ElementType element) {
  const CellTerm term = cell_term_of(name, values);
  const CellUnion cells(name, *term);
  if (combiner == Op::multiply) return reduce(name, combiner, factors_of(*term, cells, element));
  ArrayHandle result = new_totals(cells.context(), element, {}, term->is_differentiable);
  launch(cells.context(), name, [&] {
    const Total total(element, combiner);
    for (int node = 0; node < cells.nodes(); ++node) {
      cells.for_each(node, [&](Variables cell) {
        cells.unless_earlier(node, cell, [&] { total.include(read_cell(*term, cell)); });
      });
    }
    total.store_to(result, {});
  });
  return result;
}

}  // namespace lacuna::detail
