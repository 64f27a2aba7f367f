#include <lacuna/distributed/cluster_solver.hpp>

#include "core/entry_batch.hpp"
#include "core/platform/floating_point.hpp"
#include "core/preparation.hpp"
#include "core/unrecorded_origins.hpp"
#include "distributed/blocks/filled_builders.hpp"
#include "distributed/operation.hpp"
#include "distributed/solve/builder_entries.hpp"
#include "distributed/solve/own_cells.hpp"
#include "distributed/solve/solve_rule.hpp"
#include "solvers/iterative/solving.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail {
namespace distributed {

/// The ways to this rank's rows of the caller's x and b.
struct SolveOperands {
  // These copy packed elements, and have no derivatives.
  std::function<void(void*)> read_x;
  std::function<void(void*)> read_b;
  std::function<void(const void*)> write_x;
  // These have.
  std::function<ArrayHandle()> gather_b;
  std::function<void(const ArrayHandle&)> scatter_x;
};

/// A prepared matrix.
class ClusterSolverState {
 public:
  /// `cells` has the coordinates of this rank's rows, if they are those of a field.
  ClusterSolverState(const std::shared_ptr<ClusterState>& cluster, const ClusterSolverOptions& options,
                     const std::shared_ptr<EntryLog>& log, const RowRange& rows, std::optional<std::vector<int>> cells)
      : ranks_(cluster->ranks),
        element_{log->element().scalar, log->element().columns},
        count_(rows.count),
        cells_(std::move(cells)),
        rule_{cluster} {
    if (rows.total != log->extents()[0] || rows.total != log->extents()[1])
      fail("a ClusterSolver was given {} rows in all, and {}", rows.total, log->describe());
    const int size = element_.components;
    BackendProblem problem{.rows = {rows.first * size, rows.count * size, rows.total * size},
                           .block_size = size,
                           .method = options.method,
                           .options_prefix = options.options_prefix};
    RowGroups constants;
    on_each_rank(ranks_, [&] {
      has_lost_derivatives_ = !is_differentiating() && !is_in_bare_no_grad() && log->batch()->token()->has_gradient();
      BuilderEntries entries = take_entries(log, size, takes_derivatives());
      problem.entries = std::move(entries.triplets);
      rule_.multiply = std::move(entries.multiply);
      if (!options.constant_null_space || rows.total == 0) return;
      constants.shared = constants.count = size;
      for (int row = 0; row < problem.rows.count; ++row) constants.of_row.push_back(row % size);
    });
    NullSpace null_space(ranks_, problem.rows, std::move(constants));
    rule_.rows = problem.rows;
    rule_.system = std::make_shared<DistributedSystem>(cluster, std::move(problem), std::move(null_space), is_single());
    preparation_.renew(*cluster->context);
  }

  [[nodiscard]] const std::optional<std::vector<int>>& cells() const { return cells_; }
  [[nodiscard]] std::size_t count() const { return count_; }

  void require_element(ElementType element) const {
    if (element.scalar == element_.scalar && element.components == element_.components) return;
    fail("the matrix of this ClusterSolver needs an x and a b whose elements have {} {}", element_.components,
         is_single() ? "float" : "double");
  }

  void require_derivatives() const {
    if (!has_lost_derivatives_) return;
    fail(
        "the matrix of this ClusterSolver was prepared from differentiable data before the recording; fill the builder "
        "and prepare inside the recording, or inside no_grad for a constant matrix");
  }

  IterationReport solve(const SolveOperands& operands, const IterationOptions& options) {
    const DefaultFloatingPoint mode;
    on_each_rank(ranks_, [&] { preparation_.use("a ClusterSolver"); });
    return is_single() ? solve_as<float>(operands, options) : solve_as<double>(operands, options);
  }

 private:
  [[nodiscard]] bool is_single() const { return element_.scalar == ScalarType::f32; }

  template <class T>
  IterationReport solve_as(const SolveOperands& operands, const IterationOptions& options) {
    ArrayHandle rows;
    if (takes_derivatives()) on_each_rank(ranks_, [&] { rows = operands.gather_b(); });
    std::vector<T> elements;
    std::vector<double> x;
    std::vector<double> b;
    on_each_rank(ranks_, [&] {
      std::optional<Unrecorded> unrecorded;
      if (takes_derivatives()) unrecorded.emplace();
      elements.resize(count_ * element_.components);
      operands.read_b(elements.data());
      b.assign(elements.begin(), elements.end());
      operands.read_x(elements.data());
      x.assign(elements.begin(), elements.end());
    });
    IterationReport report = rule_.system->solve(x, b, options, /*confirms=*/true);
    if (report.status == Status::not_finite) return report;
    if (takes_derivatives()) rows = rule_.solution(rows, x, options, report);
    std::ranges::copy(x, elements.begin());
    on_each_rank(ranks_, [&] { takes_derivatives() ? operands.scatter_x(rows) : operands.write_x(elements.data()); });
    return report;
  }

  Communicator& ranks_;
  ElementType element_;  // of x and b
  std::size_t count_;    // of this rank's elements
  std::optional<std::vector<int>> cells_;
  SolveRule rule_;
  bool has_lost_derivatives_ = false;
  Preparation preparation_;
};

namespace {

constexpr std::string_view prepare_name = "ClusterSolver::prepare";
constexpr std::string_view solve_name = "ClusterSolver::solve";

void check_builder(const ClusterState& cluster, const std::shared_ptr<EntryLog>& log, Fingerprint& fingerprint) {
  if (!log) fail("{} got an empty MatrixBuilder handle; construct it with a context first", prepare_name);
  require_same_context(*cluster.context, *log->context(), "a Cluster and a matrix builder");
  fingerprint.add(log->extents()).add(std::array{static_cast<int>(log->element().scalar), log->element().components});
  fingerprint.add(takes_derivatives() ? 1 : 0);
}

void check_solve(const std::shared_ptr<ClusterSolverState>& prepared, ElementType element, Fingerprint& fingerprint) {
  if (!prepared) fail("the ClusterSolver has no matrix; call prepare first");
  if (takes_derivatives()) prepared->require_derivatives();
  prepared->require_element(element);
  fingerprint.add(takes_derivatives() ? 1 : 0);
}

}  // namespace
}  // namespace distributed

using namespace distributed;

ClusterSolverHandle::ClusterSolverHandle(const ClusterHandle& cluster, ClusterSolverOptions options)
    : cluster_(cluster.state()), options_(std::move(options)) {
  begin_operation(*cluster_, "ClusterSolver's constructor", [&](Fingerprint& fingerprint) {
    require_backend(*cluster_, "a ClusterSolver");
    fingerprint.add(std::array{static_cast<int>(options_.method), options_.constant_null_space ? 1 : 0})
        .add_bytes(std::as_bytes(std::span(options_.options_prefix)));
  });
}

void ClusterSolverHandle::prepare(const std::shared_ptr<EntryLog>& log, const FieldHandle& numbers) {
  const DefaultFloatingPoint mode;
  prepared_.reset();
  begin_operation(*cluster_, prepare_name, [&](Fingerprint& fingerprint) {
    check_builder(*cluster_, log, fingerprint);
    Part& part = require_part(*cluster_, *numbers.tree(), prepare_name);
    fingerprint.add(part.number());
    if (!FilledBuilders::of(*log).is_outdated(log, part)) return;
    fail(
        "{} was filled before the cells of field '{}' changed or were rebalanced; call number_cells, and then fill a "
        "new builder",
        log->describe(), numbers.name());
  });
  std::vector<int> cells = own_cells(numbers, prepare_name);
  const std::size_t count = cells.size() / numbers.tree()->structure().axes;
  const RowRange rows = number_rows(cluster_->ranks, static_cast<std::int64_t>(count));
  on_each_rank(cluster_->ranks, [&] {
    std::vector<int> found(count);
    numbers.read_cells({cells.data(), count}, {found.data(), count, sizeof(int)});
    for (std::int64_t row = rows.first; const int number : found) {
      if (number == row++) continue;
      fail(
          "field '{}' does not number the cells as they now lie; call number_cells after any rebalance or change of "
          "topology, and then fill the builder",
          numbers.name());
    }
  });
  prepared_ = std::make_shared<ClusterSolverState>(cluster_, options_, log, rows, std::move(cells));
}

void ClusterSolverHandle::prepare(const std::shared_ptr<EntryLog>& log, int own_rows) {
  const DefaultFloatingPoint mode;
  prepared_.reset();
  begin_operation(*cluster_, prepare_name, [&](Fingerprint& fingerprint) {
    check_builder(*cluster_, log, fingerprint);
    if (own_rows < 0) fail("{} was given {} rows", prepare_name, own_rows);
  });
  const RowRange rows = number_rows(cluster_->ranks, own_rows);
  prepared_ = std::make_shared<ClusterSolverState>(cluster_, options_, log, rows, std::nullopt);
}

IterationReport ClusterSolverHandle::solve(const FieldHandle& x, const FieldHandle& b, ElementType element,
                                           const IterationOptions& options) {
  const std::shared_ptr<ClusterSolverState> prepared = prepared_;  // the progress callback may prepare another
  begin_operation(*cluster_, solve_name, [&](Fingerprint& fingerprint) {
    check_solve(prepared, element, fingerprint);
    if (!prepared->cells()) fail("{} takes fields only if prepare was given a field of numbers", solve_name);
    require_same_context(*cluster_->context, *b.tree()->context(), "a Cluster and a field");
    if (takes_derivatives()) require_whole_gradient(b);
    fingerprint.add(require_part(*cluster_, *x.tree(), solve_name).number());
  });
  if (cluster_->ranks.any(own_cells(x, solve_name) != *prepared->cells())) {
    fail(
        "field '{}' does not have the active cells that the ClusterSolver was prepared for, or has them on other "
        "ranks; number them, and call prepare again",
        x.name());
  }
  const CellList cells{prepared->cells()->data(), prepared->count()};
  const int bytes = element.bytes();
  return prepared->solve(
      {.read_x = [&](void* values) { x.read_cells(cells, {values, cells.count, bytes}); },
       .read_b = [&](void* values) { b.read_cells(cells, {values, cells.count, bytes}); },
       .write_x = [&](const void* values) { write_own_cells(x, cells, {values, cells.count, bytes}, solve_name); },
       .gather_b = [&] { return gather_rows(b, *prepared->cells()); },
       .scatter_x = [&](const ArrayHandle& rows) { scatter_rows(rows, x, *prepared->cells()); }},
      options);
}

IterationReport ClusterSolverHandle::solve(const ArrayHandle& x, const ArrayHandle& b, ElementType element,
                                           const IterationOptions& options) {
  const std::shared_ptr<ClusterSolverState> prepared = prepared_;
  begin_operation(*cluster_, solve_name, [&](Fingerprint& fingerprint) {
    check_solve(prepared, element, fingerprint);
    if (std::cmp_equal(x.size(), prepared->count()) && b.size() == x.size()) return;
    fail("this rank has {} rows of the ClusterSolver's matrix, but x has {} elements and b has {}", prepared->count(),
         x.size(), b.size());
  });
  return prepared->solve({.read_x = [&](void* values) { x.read_all(values, x.size()); },
                          .read_b = [&](void* values) { b.read_all(values, b.size()); },
                          .write_x = [&](const void* values) { x.write_all(values, x.size()); },
                          .gather_b = [&] { return b.clone(); },
                          .scatter_x = [&](const ArrayHandle& rows) { x.assign(rows); }},
                         options);
}

}  // namespace lacuna::detail
