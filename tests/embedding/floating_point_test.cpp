// Whatever computes on the host ignores the calling thread's floating-point mode, and the host's callbacks keep it.
#include <gmock/gmock.h>

#include <cfenv>
#include <random>

#include <lacuna/lacuna.hpp>

#include "tests/support/files.hpp"

#ifdef __x86_64__
#include <pmmintrin.h>
#else
#include <fpu_control.h>
#endif

namespace lacuna::testing {
namespace {

/// Rounds down, flushes subnormal numbers, and traps.
class OddMode {
 public:
  OddMode() {
    std::feholdexcept(&before_);
    std::fesetround(FE_DOWNWARD);
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW | FE_INEXACT);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#else
    const fpu_control_t flushing = control() | flush_to_zero;
    _FPU_SETCW(flushing);
#endif
  }
  OddMode(const OddMode&) = delete;
  OddMode& operator=(const OddMode&) = delete;
  ~OddMode() { std::fesetenv(&before_); }

  static bool is_set() {
#ifdef __x86_64__
    if (_MM_GET_FLUSH_ZERO_MODE() != _MM_FLUSH_ZERO_ON) return false;
#else
    if ((control() & flush_to_zero) == 0) return false;
#endif
    return std::fegetround() == FE_DOWNWARD;
  }

 private:
#ifndef __x86_64__
  static constexpr fpu_control_t flush_to_zero = 1 << 24;  // of AArch64

  static fpu_control_t control() {
    fpu_control_t word = 0;
    _FPU_GETCW(word);
    return word;
  }
#endif

  std::fenv_t before_{};
};

class HostsMode : public ::testing::Test {
 protected:
  using Numbers = std::vector<float>;
  using Matrix = SparseMatrix<float>;
  static constexpr int size = 24;

  HostsMode() {
    std::mt19937 random(5);
    const auto number = [&] { return static_cast<float>(random() % 1000 + 1) / 997; };
    for (int row = 0; row < size; ++row) {
      const int next = (row + 1) % size;
      const float link = number();
      triplets.insert(triplets.end(),
                      {{row, row, link + number()}, {next, next, link}, {row, next, -link}, {next, row, -link}});
    }
    a = Matrix::from_triplets(context, size, size, triplets);
    Numbers numbers(size);
    std::ranges::generate(numbers, number);
    b.assign(numbers);
  }

  static Numbers values_of(const Matrix& matrix) { return {matrix.values().begin(), matrix.values().end()}; }

  /// The work itself does no arithmetic, and any of Lacuna's in the odd mode would trap as inexact.
  static void expect_same_bits(const std::function<Numbers()>& work) {
    Numbers found;
    bool is_unchanged = false;
    {
      const OddMode mode;
      found = work();
      is_unchanged = OddMode::is_set();
    }
    EXPECT_TRUE(is_unchanged);
    EXPECT_EQ(found, work());
  }

  Context context;
  std::vector<Eigen::Triplet<float>> triplets;
  Matrix a;
  Array<float> b{context, size, {.differentiable = true}};
  Array<float> x{context, size, {.differentiable = true}};
};

TEST_F(HostsMode, ChangesNoMatrix) {
  const ScratchFolder folder;
  const std::filesystem::path path = folder / "a.mtx";
  expect_same_bits([&] { return values_of(Matrix::from_triplets(context, size, size, triplets)); });
  expect_same_bits([&] { return values_of((a * a + a.elementwise_product(a) - a.transpose() * 0.3F) * 1e-41F); });
  expect_same_bits([&] { return Numbers{a.norm(), a.norm(Norm::one), a.norm(Norm::infinity)}; });
  expect_same_bits([&] { return a.transpose_times(a.with_block_size(3) * b).to_vector(); });
  expect_same_bits([&] {
    MatrixBuilder<float> builder(context, size, size);
    for (const auto& entry : triplets) builder.add(entry.row(), entry.col(), entry.value());
    Matrix built = builder.build();
    built.refill(triplets);
    const Array<float> right = b.clone();
    built.eliminate(std::vector{3}, std::vector{0.1F}, right);
    return right.to_vector();
  });
  expect_same_bits([&] {
    write_matrix_market(path, a);
    return values_of(read_matrix_market<float>(context, path));
  });
  expect_same_bits([&] { return Numbers{exclusive_scan(b, x)}; });
}

TEST_F(HostsMode, ChangesNoSolutionAndNoGradientOfOne) {
  for (const Factorization method : {Factorization::llt, Factorization::ldlt, Factorization::lu}) {
    expect_same_bits([&] {
      DirectSolver<float> solver(context, {.method = method});
      return solver.compute(a).ok() ? solver.solve(b).to_vector() : Numbers();
    });
  }
  for (const auto method : {KrylovMethod::cg, KrylovMethod::minres, KrylovMethod::bicgstab, KrylovMethod::gmres}) {
    expect_same_bits([&] {
      KrylovSolver<float> solver(context, {.method = method});
      solver.prepare(a, Preconditioner::incomplete_cholesky);
      return solver.solve(x, b).ok() ? x.to_vector() : Numbers();
    });
  }
  expect_same_bits([&] {
    DirectSolver<float> factor(context);
    KrylovSolver<float> solver(context);
    Scalar<float> loss;
    Tape tape(context);
    tape.record([&] {
      (void)factor.compute(a);
      solver.prepare(a * a, factor);
      (void)solver.solve(x, factor.solve(a * b));
      loss = sum(x * x);
    });
    tape.backward(loss);
    return b.grad().to_vector();
  });
}

TEST_F(HostsMode, ChangesNoPressureAndNoDifference) {
  Layout<2> layout;
  const Node<2> cells = layout.root().dense(12);
  const auto pressure = cells.place<float>("pressure");
  const auto source = cells.place<float>("source");
  const Tree<2> tree = layout.finalize(context);
  source.write({3, 4}, 1);
  expect_same_bits([&] {
    (void)solve_poisson(pressure, source, {}, {.cell_size = 0.3});
    const auto curvature = Differences<2>({.cell_size = 0.3}).laplacian(pressure);
    return Numbers{pressure.read({5, 5}), kernel(context, "read", [&] { return curvature(5, 5); })()};
  });
}

TEST_F(HostsMode, ChangesNoMinimumAndReachesEveryCallback) {
  int calls = 0;
  int calls_in_the_mode = 0;
  const auto note = [&] {
    ++calls;
    calls_in_the_mode += OddMode::is_set() ? 1 : 0;
    return true;
  };
  const auto expect_callbacks = [&](const std::function<Numbers()>& work) {
    calls = calls_in_the_mode = 0;
    expect_same_bits(work);
    EXPECT_GT(calls, 0);
    EXPECT_EQ(2 * calls_in_the_mode, calls);
  };
  expect_callbacks([&] {
    x.fill(0);
    const Energy energy(context, x);
    energy.add_term("bowl", [&](Int n, Float v) { return note() ? cosh(v - b[n]) : v; });
    (void)minimize(energy, {.limit_step = [&](const Array<float>&) { return note() ? 1.0 : 0.0; },
                            .progress = [&](const MinimizeProgress&) { return note(); }});
    return Numbers{x.read(0), energy.value()};
  });
  expect_callbacks([&] {
    KrylovSolver<float> solver(context);
    solver.prepare([&](const Array<float>& in, const Array<float>& out) { out.assign(note() ? a * in : in); },
                   [&](const Array<float>& in, const Array<float>& out) { out.assign(note() ? in : out); });
    (void)solver.solve(x, b, {.progress = [&](const IterationProgress&) { return note(); }});
    return x.to_vector();
  });
  Context own({.print = [&](std::string_view) { note(); }});
  expect_callbacks([&] {
    kernel(own, "print", [] { print("{}", Float(0.1F)); })();
    return Numbers();
  });
}

TEST_F(HostsMode, AsACallbackSetsItChangesNoSolution) {
  KrylovSolver<float> solver(context);
  solver.prepare(a);
  ASSERT_TRUE(solver.solve(x, b).ok());
  const Numbers expected = x.to_vector();
  ASSERT_TRUE(solver.solve(x, b, {.progress = [](const auto&) { return std::fesetround(FE_UPWARD) == 0; }}).ok());
  EXPECT_EQ(x.to_vector(), expected);
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}

}  // namespace
}  // namespace lacuna::testing
