#include "solvers/iterative/solution_rule.hpp"

#include <random>

#include "core/platform/floating_point.hpp"
#include "solvers/iterative/arithmetic.hpp"
#include "solvers/iterative/linear_map.hpp"
#include "solvers/iterative/solving.hpp"
#include "sparse/rules.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view name = "an iterative solve";

using Function = std::function<void(const ArrayHandle&, const ArrayHandle&)>;

ArrayHandle zeros_like(const ArrayState& model) {
  return ArrayHandle(std::make_shared<ArrayState>(model.context(), model.element(), model.extents(), ""));
}

template <class T>
Eigen::ArrayX<T> download(const ArrayHandle& array) {
  Eigen::ArrayX<T> numbers(count_numbers(array));
  array.get().read(0, array.size(), numbers.data());
  return numbers;
}

/// The solves that give the derivatives of one solve.
template <class T>
class Inverse {
  using System = typename KrylovProblem<T>::System;

 public:
  Inverse(KrylovProblem<T> problem, const IterationOptions& options, IterationReport report, const ArrayState& model)
      : problem_(std::move(problem)),
        options_(for_derivatives(options)),
        report_(std::move(report)),
        model_(model.constant()) {
    for (ArrayHandle& vector : problem_.null_space) vector = vector.get().constant();
  }

  [[nodiscard]] bool calls_the_user() const { return !functions().empty(); }

  /// Calls each function once, and remembers what the operators give.
  void probe() { samples_ = take_samples(); }

  [[nodiscard]] ArrayHandle solve(Side side, const ArrayHandle& b) const {
    const DefaultFloatingPoint mode;
    require_converged(report_, name);
    if (!is_symmetric() && (problem_.options.constant_null_space || !problem_.null_space.empty()))
      fail("a solve with a null space has derivatives only by CG or MINRES, whose operator is symmetric");
    if (!samples_.empty()) require_same_operators();

    const Unrecorded unrecorded;
    System system = side == Side::plain || is_symmetric() ? problem_.plain : transposed();
    const auto reveal = [&](auto& given) {
      if (auto* const function = std::get_if<Function>(&given))
        *function = [&unrecorded, call = *function](auto& in, auto& out) { unrecorded.openly([&] { call(in, out); }); };
    };
    reveal(system.a);
    reveal(system.m);
    const auto engine =
        make_krylov_engine<T>(b.get().context()->owner(), problem_.options, std::type_identity<ArrayHandle>());
    engine->prepare(system.a, system.m);
    engine->set_null_space(problem_.null_space);
    const ArrayHandle x = zeros_like(b.get());
    require_converged(engine->solve(x, b, options_), "the solve that gives it");
    return x;
  }

 private:
  struct UserFunction {
    const Function* function;
    bool is_operator;
  };

  [[nodiscard]] bool is_symmetric() const {
    return problem_.options.method == KrylovMethod::cg || problem_.options.method == KrylovMethod::minres;
  }

  /// A preconditioner that is given as a function or a factor may be far from one for the transpose.
  [[nodiscard]] System transposed() const {
    if (problem_.transposed) return *problem_.transposed;
    const auto* const matrix = std::get_if<SparseMatrix<T>>(&problem_.plain.a);
    if (matrix == nullptr)
      fail("a gradient through BiCGSTAB or GMRES needs the transpose of the operator; call prepare_transposed");
    // Multigrid sees only the symmetric part.
    if (std::holds_alternative<AlgebraicMultigrid>(problem_.plain.m)) return {matrix->transpose(), problem_.plain.m};
    const auto* const kind = std::get_if<Preconditioner>(&problem_.plain.m);
    return {matrix->transpose(), kind != nullptr ? *kind : Preconditioner::none};
  }

  [[nodiscard]] std::vector<UserFunction> functions() const {
    std::vector<UserFunction> found;
    for (const System* system : {&problem_.plain, problem_.transposed ? &*problem_.transposed : nullptr}) {
      if (system == nullptr) continue;
      if (const auto* a = std::get_if<Function>(&system->a)) found.push_back({a, true});
      if (const auto* m = std::get_if<Function>(&system->m)) found.push_back({m, false});
    }
    return found;
  }

  [[nodiscard]] std::vector<Eigen::ArrayX<T>> take_samples() const {
    const DefaultFloatingPoint mode;
    const ArrayHandle in = zeros_like(model_.get());
    std::vector<T> noise(count_numbers(in));
    std::ranges::generate(
        noise, [random = std::minstd_rand()]() mutable { return static_cast<T>(random() % 2001) / 1000 - 1; });
    in.get().write(0, in.size(), noise.data(), in.get().stride());
    std::vector<Eigen::ArrayX<T>> samples;
    for (const auto [function, is_operator] : functions()) {
      const ArrayHandle out = zeros_like(in.get());
      (*function)(in, out);
      if (is_operator) samples.push_back(download<T>(out));
    }
    return samples;
  }

  /// A tape restores the arrays and fields that the functions read, but not the host's variables that they capture.
  void require_same_operators() const {
    constexpr T rounding = 64 * std::numeric_limits<T>::epsilon();
    const std::vector<Eigen::ArrayX<T>> now = take_samples();
    for (std::size_t k = 0; k < now.size(); ++k) {
      if (((now[k] - samples_[k]).abs() <= rounding * samples_[k].abs().maxCoeff()).all()) continue;
      fail("the operator of {} has changed since it was recorded; capture what changes by value", name);
    }
  }

  KrylovProblem<T> problem_;
  IterationOptions options_;
  IterationReport report_;
  ArrayHandle model_;
  std::vector<Eigen::ArrayX<T>> samples_;
};

template <class T>
ArrayHandle negated(const ArrayHandle& array) {
  const DefaultFloatingPoint mode;
  const ArrayHandle result = zeros_like(array.get());
  make_arithmetic<T>(*array.get().context(), count_numbers(array))
      ->axpby(mutable_numbers_of<T>(result), -1, numbers_of<T>(array), 0, numbers_of<T>(array));
  return result;
}

}  // namespace

template <class T>
void note_iterative_solution(KrylovProblem<T> problem, const IterationOptions& options, const IterationReport& report,
                             const ArrayHandle& b, const ArrayHandle& solution, bool is_wanted) {
  const DefaultFloatingPoint mode;
  std::vector<Partial> residual{{b.shared()}};
  if (const auto* function = std::get_if<Function>(&problem.plain.a)) {
    const ArrayHandle product = zeros_like(solution.get());
    if (is_wanted) product.get().make_differentiable();
    (*function)(solution.get().constant(), product);
    residual.push_back({product.shared(), negated<T>, negated<T>});
  } else if (const auto matrix = Varying<T>::of(std::get<SparseMatrix<T>>(problem.plain.a))) {
    residual.push_back(matrix->in_product(-1, Side::plain, solution));
  }
  const auto refuse = [](const ArrayHandle&) -> ArrayHandle {
    fail("{} has no derivative by its null space; give it vectors that are not differentiable", name);
  };
  for (const ArrayHandle& vector : problem.null_space) residual.push_back({vector.shared(), refuse, refuse});

  const auto inverse = std::make_shared<Inverse<T>>(std::move(problem), options, report, solution.get());
  const auto solve = [&](Side side) {
    return [inverse, side](const ArrayHandle& v) { return inverse->solve(side, v); };
  };
  std::function<void()> probe;
  if (inverse->calls_the_user()) probe = [inverse] { inverse->probe(); };
  note_solution(name, solution, std::move(residual), {{}, solve(Side::plain), solve(Side::transposed)}, probe);
}

template void note_iterative_solution(KrylovProblem<float>, const IterationOptions&, const IterationReport&,
                                      const ArrayHandle&, const ArrayHandle&, bool);
template void note_iterative_solution(KrylovProblem<double>, const IterationOptions&, const IterationReport&,
                                      const ArrayHandle&, const ArrayHandle&, bool);

}  // namespace lacuna::detail
