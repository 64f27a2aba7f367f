#include <Eigen/Core>
#include <petscksp.h>

#include "core/fail.hpp"
#include "distributed/petsc/petsc.hpp"
#include "distributed/petsc/session.hpp"
#include "distributed/solve/backend.hpp"

namespace lacuna::detail::distributed {
namespace {

static_assert(std::same_as<PetscScalar, double>, "Lacuna needs a PETSc for real numbers in double precision");

using OwnedMatrix = Owned<Mat, MatDestroy>;
using OwnedVector = Owned<Vec, VecDestroy>;

void load(Vec vector, std::span<const double> values) {
  PetscScalar* data = nullptr;
  check_petsc(VecGetArrayWrite(vector, &data));
  std::ranges::copy(values, data);
  check_petsc(VecRestoreArrayWrite(vector, &data));
}

void unload(Vec vector, std::span<double> values) {
  const PetscScalar* data = nullptr;
  check_petsc(VecGetArrayRead(vector, &data));
  std::copy_n(data, values.size(), values.begin());
  check_petsc(VecRestoreArrayRead(vector, &data));
}

template <class... Names>
bool has_type(void* object, Names... names) {
  PetscBool matches = PETSC_FALSE;
  check_petsc(PetscObjectTypeCompareAny(static_cast<PetscObject>(object), &matches, names..., ""));
  return matches == PETSC_TRUE;
}

std::pair<KSPType, PCType> defaults_for(KrylovMethod method) {
  switch (method) {
    case KrylovMethod::cg: return {KSPCG, PCGAMG};
    case KrylovMethod::minres: return {KSPMINRES, PCJACOBI};
    case KrylovMethod::bicgstab: return {KSPBCGS, PCBJACOBI};
    case KrylovMethod::gmres: return {KSPGMRES, PCBJACOBI};
  }
  fail("{} is not a KrylovMethod", static_cast<int>(method));
}

Backend::Outcome outcome_of(KSPConvergedReason reason) {
  switch (reason) {
    case KSP_DIVERGED_INDEFINITE_MAT: return Backend::Outcome::indefinite_matrix;
    case KSP_DIVERGED_INDEFINITE_PC: return Backend::Outcome::indefinite_preconditioner;
    case KSP_DIVERGED_PC_FAILED: return Backend::Outcome::failed_preconditioner;
    case KSP_DIVERGED_NANORINF: return Backend::Outcome::not_finite;
    case KSP_DIVERGED_ITS: return Backend::Outcome::ended;
    default: return reason >= 0 ? Backend::Outcome::ended : Backend::Outcome::breakdown;
  }
}

/// Takes the place of PETSc's test for convergence.
struct StoppingTest {
  const std::function<bool(double)>* goes_on = nullptr;
  double first_norm = 0;
  PetscInt iterations = 0;
  std::exception_ptr error{};  ///< It must not unwind through PETSc.

  static PetscErrorCode call(KSP /*ksp*/, PetscInt iteration, PetscReal norm, KSPConvergedReason* reason, void* self) {
    StoppingTest& test = *static_cast<StoppingTest*>(self);
    *reason = test.passes(iteration, norm) ? KSP_CONVERGED_RTOL : KSP_CONVERGED_ITERATING;
    return 0;
  }

  bool passes(PetscInt iteration, double norm) {
    if (iteration == 0) first_norm = norm;
    if (iteration <= iterations) return false;  // GMRES asks again as it restarts
    iterations = iteration;
    try {
      return !(*goes_on)(first_norm != 0 ? norm / first_norm : 0);
    } catch (...) {
      error = std::current_exception();
      return true;
    }
  }
};

class PetscBackend final : public Backend {
 public:
  PetscBackend(Communicator& ranks, MPI_Comm communicator, BackendProblem problem)
      : session_(ranks, communicator), rows_(problem.rows) {
    assemble(problem);
    if (problem.is_singular) session_.run([&] { pin(problem.pinned_rows); });
    session_.run([&] { choose_method(problem); });
    session_.run([&] { check_petsc(KSPSetUp(ksp_)); });
    session_.run([&] { check_petsc(KSPSetUpOnBlocks(ksp_)); });
  }

  void multiply(std::span<const double> in, std::span<double> out) override {
    session_.run([&] {
      load(in_, in);
      check_petsc(MatMult(matrix_, in_, out_));
      unload(out_, out);
    });
  }

  void find_row_norms(std::span<double> norms) override {
    session_.run([&] { std::ranges::generate(norms, [&, row = 0]() mutable { return norm_of_row(row++); }); });
  }

  [[nodiscard]] Triplets entries() override {
    Triplets entries;
    session_.run([&] {
      for (int row = 0; row < rows_.count; ++row) {
        visit_row(row, [&](std::span<const PetscInt> columns, const double* values) {
          for (const PetscInt column : columns) entries.add(rows_.first + row, column, *values++);
        });
      }
    });
    return entries;
  }

  [[nodiscard]] bool uses_multigrid() const override { return uses_multigrid_; }

  Outcome solve(std::span<const double> b, std::span<double> x, const std::function<bool(double)>& goes_on) override {
    test_ = {&goes_on};
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    session_.run([&] {
      load(in_, b);
      check_petsc(KSPSolve(ksp_, in_, out_));
      check_petsc(KSPGetConvergedReason(ksp_, &reason));
      unload(out_, x);
    });
    if (test_.error) std::rethrow_exception(test_.error);
    const Outcome outcome = outcome_of(reason);
    if (outcome == Outcome::ended && test_.iterations == 0) goes_on(0);  // a direct solve tests nothing
    return outcome;
  }

 private:
  void assemble(BackendProblem& problem) {
    Triplets entries = std::move(problem.entries);
    std::vector<PetscInt> rows;
    std::vector<PetscInt> columns;
    session_.run([&] {
      // Factorizations need each diagonal entry to be stored.
      for (std::int64_t row = rows_.first; row < rows_.first + rows_.count; ++row) entries.add(row, row, 0);
      if (rows_.total > PETSC_MAX_INT || std::ssize(entries.values) > PETSC_MAX_INT) {
        fail(
            "a matrix of {} rows, with {} entries on one rank, is too large for this PETSc; use one that was "
            "configured --with-64-bit-indices",
            rows_.total, entries.values.size());
      }
      rows.assign(entries.rows.begin(), entries.rows.end());
      columns.assign(entries.columns.begin(), entries.columns.end());
      entries = {.values = std::move(entries.values)};
    });
    session_.run([&] {
      const auto own = static_cast<PetscInt>(rows_.count);
      const auto total = static_cast<PetscInt>(rows_.total);
      check_petsc(MatCreate(session_.communicator(), matrix_.address()));
      check_petsc(MatSetSizes(matrix_, own, own, total, total));
      check_petsc(MatSetBlockSize(matrix_, problem.block_size));
      check_petsc(MatSetType(matrix_, MATAIJ));
      check_petsc(MatSetPreallocationCOO(matrix_, std::ssize(rows), rows.data(), columns.data()));
      check_petsc(MatSetValuesCOO(matrix_, entries.values.data(), INSERT_VALUES));
      check_petsc(MatCreateVecs(matrix_, in_.address(), out_.address()));
    });
  }

  /// Calls `visit(columns, values)`.
  void visit_row(int own_row, const auto& visit) const {
    const auto row = static_cast<PetscInt>(rows_.first + own_row);
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* values = nullptr;
    check_petsc(MatGetRow(matrix_, row, &count, &columns, &values));
    visit(std::span(columns, count), values);
    check_petsc(MatRestoreRow(matrix_, row, &count, &columns, &values));
  }

  [[nodiscard]] double norm_of_row(int own_row) const {
    double norm = 0;
    visit_row(own_row, [&](std::span<const PetscInt> columns, const double* values) {
      norm = Eigen::Map<const Eigen::VectorXd>(values, std::ssize(columns)).blueNorm();
    });
    return norm;
  }

  void pin(std::span<const int> pinned_rows) {
    std::vector<double> raises(rows_.count);
    for (const int row : pinned_rows) {
      const double norm = norm_of_row(row);
      raises[row] = norm > 0 ? norm : 1;
    }
    load(in_, raises);
    check_petsc(MatDuplicate(matrix_, MAT_COPY_VALUES, pinned_.address()));
    check_petsc(MatDiagonalSet(pinned_, in_, ADD_VALUES));
  }

  void choose_method(const BackendProblem& problem) {
    const auto [method, preconditioner] = defaults_for(problem.method);
    const char* const prefix = problem.options_prefix.empty() ? nullptr : problem.options_prefix.c_str();
    PC pc = nullptr;
    check_petsc(KSPCreate(session_.communicator(), ksp_.address()));
    check_petsc(KSPSetOptionsPrefix(ksp_, prefix));
    check_petsc(KSPSetOperators(ksp_, matrix_, problem.is_singular ? pinned_ : matrix_));
    check_petsc(KSPSetType(ksp_, method));
    check_petsc(KSPGetPC(ksp_, &pc));
    check_petsc(PCSetType(pc, preconditioner));
    if (problem.method == KrylovMethod::minres) check_petsc(PCJacobiSetUseAbs(pc, PETSC_TRUE));
    check_petsc(KSPSetFromOptions(ksp_));
    check_petsc(KSPSetInitialGuessNonzero(ksp_, PETSC_FALSE));
    check_petsc(KSPSetConvergenceTest(ksp_, StoppingTest::call, &test_, nullptr));
    uses_multigrid_ = has_type(pc, PCGAMG, PCHYPRE, PCML);

    // The plain norm of the residual is the best estimate of the true one, where the method and the options allow it.
    const auto is_given = [&](const char* option) {
      PetscBool has_name = PETSC_FALSE;
      check_petsc(PetscOptionsHasName(nullptr, prefix, option, &has_name));
      return has_name == PETSC_TRUE;
    };
    if (has_type(ksp_, KSPCG, KSPGMRES, KSPBCGS) && !is_given("-ksp_norm_type") && !is_given("-ksp_pc_side"))
      check_petsc(KSPSetNormType(ksp_, KSP_NORM_UNPRECONDITIONED));
  }

  PetscSession session_;
  RowRange rows_;
  OwnedMatrix matrix_;
  OwnedMatrix pinned_;
  OwnedVector in_;
  OwnedVector out_;
  Owned<KSP, KSPDestroy> ksp_;
  StoppingTest test_;
  bool uses_multigrid_ = false;
};

}  // namespace

void offer_petsc(ClusterState& cluster, MPI_Comm communicator) {
  end_petsc_with_mpi();
  cluster.make_backend = [&ranks = cluster.ranks, communicator](BackendProblem problem) {
    return std::make_shared<PetscBackend>(ranks, communicator, std::move(problem));
  };
}

}  // namespace lacuna::detail::distributed
