#include "solvers/iterative/linear_map.hpp"

#include "core/bytes.hpp"
#include "solvers/iterative/fixed_loop.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/gpu/algebra.hpp"
#include "sparse/matrix_state.hpp"

namespace lacuna::detail {
namespace {

template <class T>
class HostMatrixMap final : public LinearMap {
 public:
  explicit HostMatrixMap(const Csr<T>& a)
      : a_(a), rows_(*a.context, a.pattern->rows(), divide_up(a.pattern->grain(), 4 * a.area())) {}

  void apply(const ArrayHandle& in, const ArrayHandle& out) override {
    const T* x = numbers_of<T>(in);
    T* y = mutable_numbers_of<T>(out);
    rows_.for_each([&](std::int64_t begin, std::int64_t end) { multiply_rows(a_, begin, end, x, y); });
  }

  std::optional<double> apply_and_dot(const ArrayHandle& in, const ArrayHandle& out) override {
    const T* x = numbers_of<T>(in);
    T* y = mutable_numbers_of<T>(out);
    return rows_.sum([&](std::int64_t begin, std::int64_t end) {
      multiply_rows(a_, begin, end, x, y);
      return dot_of(begin * a_.block, end * a_.block, x, y);
    });
  }

 private:
  Csr<T> a_;
  FixedLoop rows_;
};

class GpuMatrixMap final : public LinearMap {
 public:
  explicit GpuMatrixMap(GpuCsr a) : a_(std::move(a)) {}

  void apply(const ArrayHandle& in, const ArrayHandle& out) override {
    multiply(a_, in.get().data(), out.get().mutable_data());
  }

 private:
  GpuCsr a_;
};

class FunctionMap final : public LinearMap {
 public:
  FunctionMap(std::function<void(const ArrayHandle&, const ArrayHandle&)> function, const char* role)
      : function_(std::move(function)), role_(role) {}

  void apply(const ArrayHandle& in, const ArrayHandle& out) override {
    clear(out.get());
    // Writing to a pinned array moves its data, which is how a write to the input is detected.
    const ArrayState::Version pinned = in.get().place();
    function_(in, out);
    if (in.get().data() != pinned.data) fail("the {} of a KrylovSolver wrote to its first argument", role_);
  }

 private:
  static void clear(ArrayState& array) {
    zero_bytes(*array.context(), array.mutable_data(), array.size() * array.stride());
  }

  std::function<void(const ArrayHandle&, const ArrayHandle&)> function_;
  const char* role_;
};

}  // namespace

template <class T>
std::unique_ptr<LinearMap> make_matrix_map(const MatrixState<T>& a) {
  if (a.has_gpu()) return std::make_unique<GpuMatrixMap>(a.device());
  return std::make_unique<HostMatrixMap<T>>(a.host());
}

std::unique_ptr<LinearMap> make_function_map(std::function<void(const ArrayHandle&, const ArrayHandle&)> function,
                                             const char* role) {
  return std::make_unique<FunctionMap>(std::move(function), role);
}

template std::unique_ptr<LinearMap> make_matrix_map(const MatrixState<float>&);
template std::unique_ptr<LinearMap> make_matrix_map(const MatrixState<double>&);

}  // namespace lacuna::detail
