#pragma once

#include <optional>

#include <lacuna/solvers/krylov_engine.hpp>

namespace lacuna::detail {

/// What a KrylovSolver on arrays was given. It refers to nothing that can change, except through the user's functions.
template <class T>
struct KrylovProblem {
  using Engine = KrylovEngine<T, ArrayHandle>;

  struct System {
    typename Engine::Operator a;
    typename Engine::Preconditioning m = Preconditioner::none;
  };

  KrylovOptions options;
  System plain{};
  std::optional<System> transposed{};
  std::vector<ArrayHandle> null_space{};
};

/// Tells whatever is differentiating how `solution`, a new array, depends on b and the operator. `is_wanted` says
/// whether the array that will receive the solution is differentiable.
template <class T>
void note_iterative_solution(KrylovProblem<T> problem, const IterationOptions& options, const IterationReport& report,
                             const ArrayHandle& b, const ArrayHandle& solution, bool is_wanted);

}  // namespace lacuna::detail
