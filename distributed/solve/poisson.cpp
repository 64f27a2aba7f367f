// Poisson's equation on a distributed field: each rank assembles the rows of its own unknowns, and PETSc solves.
#include <numeric>

#include "core/array/array_state.hpp"
#include "distributed/operation.hpp"
#include "distributed/solve/distributed_system.hpp"
#include "distributed/solve/own_cells.hpp"
#include "distributed/solve/own_equation.hpp"
#include "distributed/solve/pockets.hpp"
#include "numerics/multigrid/distributed_poisson.hpp"
#include "numerics/multigrid/faces.hpp"
#include "solvers/iterative/solving.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail {
namespace distributed {
namespace {

template <class T, int Axes>
class PoissonOnRanks final : public DistributedPoisson<T, Axes>,
                             public std::enable_shared_from_this<PoissonOnRanks<T, Axes>> {
 public:
  static constexpr std::string_view name = "a PoissonSolver";

  PoissonOnRanks(const Part& part, const Field<T, Axes>& pressure, const PoissonOptions<T, Axes>& options)
      : cluster_(part.cluster()),
        ranks_(cluster_->ranks),
        options_(options),
        equation_(ranks_, pressure, options, own_cells(Internals::of(pressure), name)),
        links_(part, Internals::of(pressure).node().index, equation_.unknowns(), equation_.inner_faces()),
        verdict_(judge()) {
    if (verdict_.ok()) assemble();
  }

  IterationReport solve(const Field<T, Axes>& pressure, const Field<T, Axes>& source, const IterationOptions& iteration,
                        bool has_fields, const Unrecorded& unrecorded) override {
    begin_operation(*cluster_, "PoissonSolver::solve", [&](Fingerprint& fingerprint) {
      require_part(*cluster_, *Internals::of(pressure).tree(), "a PoissonSolver that was prepared for one");
      if (unrecorded.openly(takes_derivatives)) require_whole_gradients(source);
      fingerprint.add(
          std::array{iteration.warm_start ? 1 : 0, has_fields ? 1 : 0, unrecorded.hides_anything() ? 1 : 0});
    });
    require_current(pressure, has_fields);
    if (!verdict_.ok()) return verdict_;

    std::vector<double> b;
    std::vector<double> x;
    on_each_rank(ranks_, [&] {
      b = numbers_of(equation_.read(source));
      for (int row = 0; row < equation_.size(); ++row) b[row] += equation_.inflow(row);
      x = iteration.warm_start ? numbers_of(equation_.read(pressure)) : std::vector<double>(b.size());
    });
    IterationReport report = solve_rows(x, b, with_open_callback(iteration, unrecorded));
    if (report.status == Status::not_finite) return report;
    if (unrecorded.hides_anything()) {
      record(pressure, source, std::move(x), inverse(iteration, report), unrecorded);
    } else {
      on_each_rank(ranks_, [&] { equation_.write(array_of(x), pressure); });
    }
    return report;
  }

  [[nodiscard]] int sealed_pockets() const override { return to_int(pockets_); }

 private:
  static constexpr int faces = OwnEquation<T, Axes>::faces;

  static std::vector<double> numbers_of(const Array<T>& array) {
    const std::vector<T> values = array.to_vector();
    return {values.begin(), values.end()};
  }

  [[nodiscard]] Array<T> array_of(std::span<const double> numbers) const {
    return Array<T>(cluster_->context->owner(), std::vector<T>(numbers.begin(), numbers.end()));
  }

  [[nodiscard]] IterationReport judge() const {
    bool is_any_not_finite = false;
    bool is_any_negative = false;
    const auto see = [&](T coefficient) {
      is_any_not_finite |= !std::isfinite(coefficient);
      is_any_negative |= coefficient < 0;
    };
    for (int row = 0; row < equation_.size(); ++row) {
      see(equation_.mass(row));
      for (int face = 0; face < faces; ++face) see(equation_.weight(row, face));
    }
    is_any_not_finite = ranks_.any(is_any_not_finite);
    return multigrid::judge_coefficients(is_any_not_finite, ranks_.any(is_any_negative));
  }

  void assemble() {
    BackendProblem problem{number_rows(ranks_, equation_.size())};
    std::vector<std::int64_t> numbers;
    on_each_rank(ranks_, [&] { numbers.resize(equation_.size()); });
    std::iota(numbers.begin(), numbers.end(), problem.rows.first);
    links_.extend(ranks_, numbers);

    std::vector<std::pair<int, int>> couplings;
    std::vector<bool> is_anchored;
    on_each_rank(ranks_, [&] {
      for (int row = 0; row < equation_.size(); ++row) {
        double diagonal = equation_.mass(row);
        is_anchored.push_back(diagonal > 0);
        for (int face = 0; face < faces; ++face) {
          const double weight = equation_.weight(row, face);
          if (weight == 0) continue;
          diagonal += weight;
          if (const int link = links_.behind(row, face); link >= 0) {
            problem.entries.add(numbers[row], numbers[link], -weight);
            couplings.emplace_back(row, link);
          } else {
            is_anchored.back() = true;
          }
        }
        problem.entries.add(numbers[row], numbers[row], diagonal);
      }
    });
    NullSpace null_space(ranks_, problem.rows, find_pockets(ranks_, problem.rows, links_, couplings, is_anchored));
    pockets_ = null_space.dimension();
    system_.emplace(cluster_, std::move(problem), std::move(null_space), std::same_as<T, float>);
  }

  /// Only multigrid reduces all parts of the error alike, and PETSc's options may have chosen something else.
  IterationReport solve_rows(std::span<double> x, std::span<const double> b, const IterationOptions& iteration) {
    return system_->solve(x, b, iteration, /*confirms=*/!system_->uses_multigrid());
  }

  void require_current(const Field<T, Axes>& pressure, bool has_fields) const {
    std::vector<int> active = own_cells(Internals::of(pressure), name);
    if (ranks_.any(active != equation_.active())) {
      fail(
          "field '{}' does not have the active cells that the PoissonSolver was prepared for, or has them on other "
          "ranks; call prepare again",
          pressure.name());
    }
    if (!has_fields) return;
    const OwnEquation<T, Axes> now(ranks_, pressure, options_, std::move(active));
    if (ranks_.any(!equation_.has_same_rows(now))) multigrid::refuse_changed_coefficients();
  }

  void require_whole_gradients(const Field<T, Axes>& source) const {
    const auto check = [](const auto& field) { require_whole_gradient(Internals::of(field)); };
    check(source);
    multigrid::for_each_field(options_, check);
  }

  /// Solves the same equation for an array of this rank's rows. It is symmetric, so this serves both modes.
  [[nodiscard]] Partial::Map inverse(const IterationOptions& iteration, const IterationReport& report) {
    return [self = this->shared_from_this(), options = for_derivatives(iteration), report](const ArrayHandle& rows) {
      require_converged(report, name);
      std::vector<double> b;
      std::vector<double> x;
      on_each_rank(self->ranks_, [&] {
        b = numbers_of(Internals::make<Array<T>>(rows));
        x.resize(b.size());
      });
      require_converged(self->solve_rows(x, b, options), "the solve that gives it");
      Array<T> solution;
      on_each_rank(self->ranks_, [&] { solution = self->array_of(x); });
      return Internals::of(solution);
    };
  }

  /// Writes the solution in a way that has derivatives: those of the residual at that solution, under the inverse.
  void record(const Field<T, Axes>& pressure, const Field<T, Axes>& source, std::vector<double> x,
              const Partial::Map& inverse, const Unrecorded& unrecorded) const {
    links_.extend(ranks_, x);
    on_each_rank(ranks_, [&] {
      const Array<T> solution = array_of(std::span(x).first(equation_.size()));
      std::vector<T> behind;
      for (int row = 0; row < equation_.size(); ++row) {
        for (int face = 0; face < faces; ++face)
          behind.push_back(static_cast<T>(links_.behind(row, face) >= 0 ? x[links_.behind(row, face)] : 0));
      }
      const Array<T, 2> around(cluster_->context->owner(), {equation_.size(), faces}, behind);
      unrecorded.openly([&] {
        const Array<T> residual = equation_.find_residual(pressure, source, options_, solution, around);
        const ArrayHandle result = Internals::of(solution).get().constant();
        note_rule({name, result.shared(), {{Internals::of(residual).shared(), inverse, inverse}}});
        equation_.write(Internals::make<Array<T>>(result), pressure);
      });
    });
  }

  std::shared_ptr<ClusterState> cluster_;
  Communicator& ranks_;
  PoissonOptions<T, Axes> options_;
  OwnEquation<T, Axes> equation_;
  Links links_;
  IterationReport verdict_;
  std::int64_t pockets_ = 0;
  std::optional<DistributedSystem> system_;  // if the verdict is ok
};

}  // namespace
}  // namespace distributed

template <class T, int Axes>
std::shared_ptr<DistributedPoisson<T, Axes>> DistributedPoisson<T, Axes>::make(const Field<T, Axes>& pressure,
                                                                               const PoissonOptions<T, Axes>& options) {
  using Solver = distributed::PoissonOnRanks<T, Axes>;
  const distributed::Part& part = *distributed::part_of(*Internals::of(pressure).tree());
  begin_operation(*part.cluster(), "PoissonSolver::prepare", [&](distributed::Fingerprint& fingerprint) {
    require_backend(*part.cluster(), Solver::name);
    const std::array numbers{options.cell_size, options.diagonal};
    fingerprint.add_bytes(std::as_bytes(std::span(numbers)));
    multigrid::for_each_field(options, [&](const auto& field) { fingerprint.add(Internals::of(field).index); });
  });
  if (options.face_weights)
    require_upper_weights(pressure, *options.face_weights, multigrid::Faces<T, Axes>(pressure, options));
  return std::make_shared<Solver>(part, pressure, options);
}

template class DistributedPoisson<float, 2>;
template class DistributedPoisson<float, 3>;
template class DistributedPoisson<double, 2>;
template class DistributedPoisson<double, 3>;

}  // namespace lacuna::detail
