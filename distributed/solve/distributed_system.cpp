#include "distributed/solve/distributed_system.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "solvers/iterative/restart.hpp"
#include "solvers/iterative/solving.hpp"

namespace lacuna::detail::distributed {
namespace {

void scale_all(std::span<double> numbers, int exponent) {
  for (double& number : numbers) number = std::ldexp(number, exponent);
}

/// Tells the restart of a failure as one of Lacuna's methods would, by the divisor that was at fault.
void report_failure(Restart& restart, Backend::Outcome outcome) {
  using enum Backend::Outcome;
  switch (outcome) {
    case ended: return;
    case indefinite_matrix:
      return (void)restart.require_positive(0, "the operator is not positive definite, which PETSc's method needs");
    case indefinite_preconditioner:
      return (void)restart.require_positive(0,
                                            "the preconditioner is not positive definite, which PETSc's method needs");
    case failed_preconditioner:
      return (void)restart.require_nonzero(0, "PETSc's preconditioner failed; choose another with -pc_type");
    case breakdown: return (void)restart.require_nonzero(0, "PETSc's method broke down");
    case not_finite: return (void)restart.require_nonzero(NAN, "");
  }
}

}  // namespace

void require_backend(const ClusterState& cluster, std::string_view solver) {
  if (!cluster.make_backend) fail("{} needs PETSc for distributed data; {}", solver, cluster.way_to_petsc);
}

DistributedSystem::DistributedSystem(std::shared_ptr<ClusterState> cluster, BackendProblem problem,
                                     NullSpace null_space, bool is_single)
    : cluster_(std::move(cluster)),
      ranks_(cluster_->ranks),
      settings_{problem.rows, {}, problem.block_size, problem.method, problem.options_prefix},
      null_space_(std::move(null_space)),
      is_single_(is_single) {
  on_each_rank(ranks_, [&] {
    row_norms_.resize(problem.rows.count);
    vectors_.assign(vector_count({.confirms = is_single}), row_norms_);
    problem.is_singular = null_space_.dimension() > 0;
    problem.pinned_rows = null_space_.first_rows();
  });
  const double largest = largest_of(problem.entries.values);
  is_finite_ = std::isfinite(largest);
  if (!is_finite_ || problem.rows.total == 0) return;
  exponent_ = largest > 0 ? std::ilogb(largest) : 0;
  scale_all(problem.entries.values, -exponent_);
  backend_ = cluster_->make_backend(std::move(problem));
  backend_->find_row_norms(row_norms_);
}

/// Even `cg` may have been given a matrix that is not quite symmetric, and PETSc's options may have replaced it.
DistributedSystem& DistributedSystem::transposed() {
  if (!backend_) return *this;
  if (transposed_) return *transposed_;
  BackendProblem problem = settings_;
  problem.entries = backend_->entries();
  problem.entries.rows.swap(problem.entries.columns);
  scale_all(problem.entries.values, exponent_);
  transposed_ = std::make_unique<DistributedSystem>(cluster_, std::move(problem), null_space_, is_single_);
  return *transposed_;
}

IterationReport DistributedSystem::solve(std::span<double> solution, std::span<const double> right_hand_side,
                                         const IterationOptions& options, bool confirms) {
  const IterationOptions agreed = agree_on(options);
  if (!is_finite_) return {Status::not_finite, "the matrix holds NaN or infinity", 0, NAN, NAN};
  const Solving solving(is_busy_);
  std::ranges::copy(right_hand_side, vectors_[b].begin());
  zero(x);
  if (options.warm_start) std::ranges::copy(solution, vectors_[x].begin());
  const Krylov krylov{.confirms = confirms && is_single_,
                      .foreign_method = [&](Restart& restart) { run_backend(restart); }};
  IterationReport report = iterate(*this, krylov, agreed);
  if (report.status != Status::not_finite) std::ranges::copy(vectors_[x], solution.begin());
  return report;
}

/// A callback may be on some ranks only. If it stops the solve or throws on one, it does so on all.
IterationOptions DistributedSystem::agree_on(const IterationOptions& options) const {
  ranks_.attempt([&] {
    check_options(options);
    if (is_busy_) fail("a solver was used from inside its own solve; make a second one");
  });
  const std::array<double, 4> settings{options.tolerance.value_or(-1), options.absolute_tolerance,
                                       static_cast<double>(options.max_iterations), options.warm_start ? 1.0 : 0.0};
  ranks_.begin("a distributed solve", Fingerprint().add_bytes(std::as_bytes(std::span(settings))));
  IterationOptions agreed = options;
  if (!ranks_.any(options.progress != nullptr)) return agreed;
  agreed.progress = [this, &options](const IterationProgress& progress) {
    bool stops = false;
    ranks_.attempt([&] { stops = options.progress && !options.progress(progress); });
    return !ranks_.any(stops);
  };
  return agreed;
}

void DistributedSystem::run_backend(Restart& restart) {
  constexpr Vector correction = Restart::r + 1;
  const Backend::Outcome outcome = backend_->solve(vectors_[Restart::r], vectors_[correction], [&](double fraction) {
    return restart.step(fraction * restart.start());
  });
  const bool is_finite = std::isfinite(max_norm(correction));
  report_failure(restart, outcome == Backend::Outcome::ended && !is_finite ? Backend::Outcome::not_finite : outcome);
  if (!is_finite) return;
  scale_all(vectors_[correction], -exponent_);
  axpby(x, 1, x, 1, correction);
}

/// The bits of magnitudes are in the order of the magnitudes, with NaN last.
double DistributedSystem::largest_of(std::span<const double> numbers) const {
  std::uint64_t bits = 0;
  for (const double number : numbers) bits = std::max(bits, std::bit_cast<std::uint64_t>(std::abs(number)));
  ranks_.transport().max({&bits, 1});
  return std::bit_cast<double>(bits);
}

Deferred DistributedSystem::dot(Vector u, Vector v) {
  return sum_of_ranks(ranks_, std::inner_product(vectors_[u].begin(), vectors_[u].end(), vectors_[v].begin(), 0.0));
}

void DistributedSystem::axpby(Vector out, const Deferred& alpha, Vector u, const Deferred& beta, Vector v) {
  std::ranges::transform(vectors_[u], vectors_[v], vectors_[out].begin(),
                         [p = alpha.value(), q = beta.value()](double s, double t) { return p * s + q * t; });
  round_if_single(out);
}

void DistributedSystem::apply(Vector in, Vector out) {
  backend_->multiply(vectors_[in], vectors_[out]);
  scale_all(vectors_[out], exponent_);
}

void DistributedSystem::precondition(Vector /*in*/, Vector /*out*/) { bug("only the back end preconditions"); }

Deferred DistributedSystem::project(Vector v) {
  const double removed = null_space_.remove_from(ranks_, vectors_[v]);
  round_if_single(v);
  return removed;
}

void DistributedSystem::round_if_single(Vector v) {
  if (!is_single_ || v != x) return;
  for (double& number : vectors_[x]) number = static_cast<float>(number);
}

std::optional<Deferred> DistributedSystem::equilibrated_norm(Vector v) {
  double square = 0;
  for (std::size_t row = 0; row < row_norms_.size(); ++row) {
    const double quotient = row_norms_[row] > 0 ? vectors_[v][row] / row_norms_[row] : 0;
    square += quotient * quotient;
  }
  return std::ldexp(std::sqrt(sum_of_ranks(ranks_, square)), -exponent_);
}

}  // namespace lacuna::detail::distributed
