// A KrylovSolver with the types of its arrays or fields erased.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <variant>
#include <vector>

#include <lacuna/solvers/direct_solver.hpp>
#include <lacuna/solvers/prepared_preconditioner.hpp>

namespace lacuna::detail {

struct FieldHandle;

/// Handle is ArrayHandle or FieldHandle.
template <Real T, class Handle>
class KrylovEngine {
 public:
  using Function = std::function<void(const Handle& in, const Handle& out)>;
  using Operator = std::variant<SparseMatrix<T>, Function>;
  using Preconditioning =
      std::variant<Preconditioner, AlgebraicMultigrid, PreparedPreconditioner<T>, const DirectSolver<T>*, Function>;

  virtual ~KrylovEngine() = default;

  /// Throws UsageError if the context is gone.
  [[nodiscard]] virtual Context& context() const = 0;

  virtual void prepare(const Operator& a, const Preconditioning& m) = 0;
  virtual void prepare_transposed(const Operator& a, const Preconditioning& m) = 0;
  virtual void set_null_space(std::vector<Handle> vectors) = 0;
  virtual IterationReport solve(const Handle& x, const Handle& b, const IterationOptions& options) = 0;
};

template <class T>
LACUNA_EXPORT std::unique_ptr<KrylovEngine<T, ArrayHandle>> make_krylov_engine(Context& context,
                                                                               const KrylovOptions& options,
                                                                               std::type_identity<ArrayHandle>);
/// The engine for fields is in Lacuna::lacuna, since it needs kernels.
template <class T>
LACUNA_EXPORT std::unique_ptr<KrylovEngine<T, FieldHandle>> make_krylov_engine(Context& context,
                                                                               const KrylovOptions& options,
                                                                               std::type_identity<FieldHandle>);

/// The array or field that the argument of KrylovSolver stands for, and the type of its numbers.
template <class V>
struct KrylovTypes;

template <Real T>
struct KrylovTypes<T> {
  using Vector = Array<T>;
  using Number = T;
};

template <template <class, int> class Container, Real T, int Axes>
struct KrylovTypes<Container<T, Axes>> {
  using Vector = Container<T, Axes>;
  using Number = T;
};

template <template <class, int> class Container, Real T, int Size, int Axes>
struct KrylovTypes<Container<Eigen::Matrix<T, Size, 1>, Axes>> {
  using Vector = Container<Eigen::Matrix<T, Size, 1>, Axes>;
  using Number = T;
};

}  // namespace lacuna::detail
