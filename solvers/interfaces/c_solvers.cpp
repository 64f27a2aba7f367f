#include <lacuna/solvers/factor_queries.hpp>
#include <lacuna/solvers/krylov_solver.hpp>
#include <lacuna/solvers/least_squares.hpp>

#include "solvers/interfaces/c_calls.hpp"

using namespace lacuna;
using namespace lacuna::detail;

namespace lacuna::detail::c {

using RightHandSides = Eigen::Map<const Eigen::MatrixXd>;

/// A family of methods. Each refuses what it does not override.
class Solver {
 public:
  virtual ~Solver() = default;

  virtual void factorize(const SparseMatrix<double>& a) = 0;
  virtual Eigen::MatrixXd solve(const RightHandSides& b) = 0;

  /// Returns whether the factor is still good.
  virtual bool set(int setting, double /*value*/) { fail("{} is not a setting of this solver's method", setting); }
  virtual void set_near_null_space(const NearNullSpace& /*modes*/) {
    fail("only a Krylov method has a use for points");
  }
  [[nodiscard]] virtual double get(int figure) const { fail("{} is not a figure of this solver's method", figure); }
  [[nodiscard]] virtual const DirectSolver<double>& direct() const {
    fail("this call needs LACUNA_LLT, LACUNA_LDLT or LACUNA_LU");
  }
};

namespace {

int whole_number(double value, int most, const char* name) {
  if (!(value >= 0 && value <= most) || value != std::floor(value))
    fail("{} is {}; it must be a whole number from 0 to {}", name, value, most);
  return static_cast<int>(value);
}

class Direct final : public Solver {
 public:
  Direct(Context& context, Factorization method)
      : context_(context), method_(method), solver_(context, {.method = method}) {}

  void factorize(const SparseMatrix<double>& a) override { require_ok(report_ = solver_.factorize(a)); }
  Eigen::MatrixXd solve(const RightHandSides& b) override { return solver_.solve(b); }
  [[nodiscard]] const DirectSolver<double>& direct() const override { return solver_; }

  bool set(int setting, double value) override {
    if (setting != LACUNA_ALLOW_SINGULAR) return Solver::set(setting, value);
    solver_ = DirectSolver<double>(
        context_, {.method = method_, .allow_singular = whole_number(value, 1, "LACUNA_ALLOW_SINGULAR") == 1});
    return false;
  }

  [[nodiscard]] double get(int figure) const override {
    switch (figure) {
      case LACUNA_NULLITY: return report_.nullity;
      case LACUNA_NEGATIVE_EIGENVALUES:
        return method_ == Factorization::lu ? Solver::get(figure) : report_.inertia.negative;
      case LACUNA_LOG_DETERMINANT: return report_.log_determinant;
      case LACUNA_DETERMINANT_SIGN: return report_.determinant_sign;
      case LACUNA_CONDITION_ESTIMATE: return condition_estimate(solver_);
      default: return Solver::get(figure);
    }
  }

 private:
  Context& context_;
  Factorization method_;
  DirectSolver<double> solver_;
  FactorReport report_;
};

class LeastSquares final : public Solver {
 public:
  explicit LeastSquares(Context& context) : solver_(context) {}

  void factorize(const SparseMatrix<double>& a) override { require_ok(solver_.compute(a)); }
  Eigen::MatrixXd solve(const RightHandSides& b) override { return solver_.solve(b); }

 private:
  LeastSquaresSolver<double> solver_;
};

class Iterative final : public Solver {
 public:
  Iterative(Context& context, KrylovMethod method) : solver_(context, {.method = method}) {}

  void factorize(const SparseMatrix<double>& a) override {
    kind_ == Preconditioner::multigrid ? solver_.prepare(a, multigrid_) : solver_.prepare(a, kind_);
    // A solve is what reports a bad matrix, and one for zero takes no iteration.
    Eigen::VectorXd x;
    require_ok(solver_.solve(x, Eigen::VectorXd::Zero(a.rows())));
  }

  Eigen::MatrixXd solve(const RightHandSides& b) override {
    iterations_ = 0;
    residual_ = 0;
    Eigen::MatrixXd solutions(b.rows(), b.cols());
    for (Eigen::Index k = 0; k < b.cols(); ++k) {
      Eigen::VectorXd x;
      const IterationReport report = solver_.solve(x, b.col(k), options_);
      iterations_ += report.iterations;
      if (!(report.relative_residual <= residual_)) residual_ = report.relative_residual;
      require_ok(report);
      solutions.col(k) = x;
    }
    return solutions;
  }

  bool set(int setting, double value) override {
    using enum Preconditioner;
    switch (setting) {
      case LACUNA_PRECONDITIONER:
        kind_ = std::array{none, jacobi, incomplete_cholesky, incomplete_lu,
                           multigrid}[whole_number(value, LACUNA_MULTIGRID, "LACUNA_PRECONDITIONER")];
        return false;
      case LACUNA_TOLERANCE:
        if (!(value >= 0) || std::isinf(value))
          fail("LACUNA_TOLERANCE must be finite and not negative, but is {}", value);
        options_.tolerance = value;
        return true;
      case LACUNA_MAX_ITERATIONS:
        options_.max_iterations = whole_number(value, INT32_MAX, "LACUNA_MAX_ITERATIONS");
        return true;
      default: return Solver::set(setting, value);
    }
  }

  void set_near_null_space(const NearNullSpace& modes) override {
    kind_ = Preconditioner::multigrid;
    multigrid_.near_null_space = modes;
  }

  [[nodiscard]] double get(int figure) const override {
    if (figure == LACUNA_ITERATIONS) return iterations_;
    return figure == LACUNA_RELATIVE_RESIDUAL ? residual_ : Solver::get(figure);
  }

 private:
  KrylovSolver<double> solver_;
  Preconditioner kind_ = Preconditioner::jacobi;
  AlgebraicMultigrid multigrid_;
  IterationOptions options_;
  double iterations_ = 0;
  double residual_ = 0;
};

std::unique_ptr<Solver> make_solver(Context& context, int method) {
  switch (method) {
    case LACUNA_LLT: return std::make_unique<Direct>(context, Factorization::llt);
    case LACUNA_LDLT: return std::make_unique<Direct>(context, Factorization::ldlt);
    case LACUNA_LU: return std::make_unique<Direct>(context, Factorization::lu);
    case LACUNA_LEAST_SQUARES: return std::make_unique<LeastSquares>(context);
    case LACUNA_CG: return std::make_unique<Iterative>(context, KrylovMethod::cg);
    case LACUNA_MINRES: return std::make_unique<Iterative>(context, KrylovMethod::minres);
    case LACUNA_BICGSTAB: return std::make_unique<Iterative>(context, KrylovMethod::bicgstab);
    case LACUNA_GMRES: return std::make_unique<Iterative>(context, KrylovMethod::gmres);
    default: fail("{} is not a method", method);
  }
}

}  // namespace
}  // namespace lacuna::detail::c

struct lacuna_solver {
  /// Throws UsageError if there is no factor.
  [[nodiscard]] c::Solver& factorized() const {
    if (!has_factor) fail("the solver has no factor; call lacuna_solver_factorize, and check that it succeeds");
    return *solver;
  }

  std::shared_ptr<Context> context;
  std::unique_ptr<c::Solver> solver;
  bool has_factor = false;
  int rows = 0;
  int columns = 0;
};

lacuna_status lacuna_solver_create(lacuna_context* context, int32_t method, lacuna_solver** solver) {
  return c::create(solver, [&] {
    const std::shared_ptr<Context>& shared = c::given(context, "context").context;
    return lacuna_solver{shared, c::make_solver(*shared, method)};
  });
}

void lacuna_solver_destroy(lacuna_solver* solver) { delete solver; }

lacuna_status lacuna_solver_set(lacuna_solver* solver, int32_t setting, double value) {
  return c::call([&] {
    if (!c::given(solver, "solver").solver->set(setting, value)) solver->has_factor = false;
  });
}

lacuna_status lacuna_solver_set_points(lacuna_solver* solver, int32_t dimension, int32_t count,
                                       const double* coordinates) {
  return c::call([&] {
    const std::span points = c::given(coordinates, std::int64_t{dimension} * count, "coordinates");
    c::given(solver, "solver").solver->set_near_null_space(make_rigid_body_modes(points, dimension, dimension));
    solver->has_factor = false;
  });
}

lacuna_status lacuna_solver_factorize(lacuna_solver* solver, const lacuna_matrix* matrix) {
  return c::call([&] {
    c::given(solver, "solver").has_factor = false;
    const SparseMatrix<double>& a = c::given(matrix, "matrix").matrix;
    solver->solver->factorize(a);
    solver->rows = a.rows();
    solver->columns = a.columns();
    solver->has_factor = true;
  });
}

lacuna_status lacuna_solver_solve(lacuna_solver* solver, int32_t count, const double* b, double* x) {
  return c::call([&] {
    c::Solver& method = c::given(solver, "solver").factorized();
    c::given_columns(x, solver->columns, count, "x") = method.solve(c::given_columns(b, solver->rows, count, "b"));
  });
}

lacuna_status lacuna_solver_solve_transposed(lacuna_solver* solver, int32_t count, const double* b, double* x) {
  return c::call([&] {
    const DirectSolver<double>& direct = c::given(solver, "solver").factorized().direct();
    c::given_columns(x, solver->rows, count, "x") =
        direct.solve_transposed(c::given_columns(b, solver->rows, count, "b"));
  });
}

lacuna_status lacuna_solver_get(const lacuna_solver* solver, int32_t figure, double* value) {
  return c::call([&] { c::given(value, "value") = c::given(solver, "solver").factorized().get(figure); });
}

lacuna_status lacuna_solver_null_space(const lacuna_solver* solver, double* vectors) {
  return c::call([&] {
    const SparseMatrix<double> basis = null_space(c::given(solver, "solver").factorized().direct());
    c::given_columns(vectors, basis.rows(), basis.columns(), "vectors") = basis.to_eigen();
  });
}
