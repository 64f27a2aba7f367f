#include "solvers/iterative/fixed_loop.hpp"
#include "solvers/iterative/gpu/routines.hpp"
#include "solvers/iterative/preconditioners/block_inverse.hpp"
#include "solvers/iterative/preconditioners/preconditioners.hpp"
#include "sparse/matrix_state.hpp"

namespace lacuna::detail {
namespace {

constexpr Routine<InvertDiagonal> invert_diagonal{lacuna_krylov_ptx, "invert_diagonal"};
constexpr Routine<MultiplyDiagonal> multiply_diagonal{lacuna_krylov_ptx, "multiply_diagonal"};

constexpr std::string_view purpose = "a Jacobi preconditioner";

template <class T, int N>
class HostJacobi final : public LinearMap {
 public:
  HostJacobi(const Csr<T>& a, bool is_definite)
      : inverses_(a.context->memory(), std::int64_t{a.rows()} * N, purpose),
        blocks_(*a.context, a.rows() / N, FixedLoop::vector_piece / N) {
    blocks_.for_each([&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t k = begin; k < end; ++k) {
        const auto entry = [&, first = static_cast<int>(k * N)](int i, int j) { return a.coeff(first + i, first + j); };
        invert_block(N, entry, is_definite, &inverses_[k * N * N]);
      }
    });
  }

  void apply(const ArrayHandle& in, const ArrayHandle& out) override {
    const T* r = numbers_of<T>(in);
    T* z = mutable_numbers_of<T>(out);
    blocks_.for_each([&](std::int64_t begin, std::int64_t end) { multiply(begin, end, r, z); });
  }

  std::optional<double> apply_and_dot(const ArrayHandle& in, const ArrayHandle& out) override {
    const T* r = numbers_of<T>(in);
    T* z = mutable_numbers_of<T>(out);
    return blocks_.sum([&](std::int64_t begin, std::int64_t end) {
      multiply(begin, end, r, z);
      return dot_of(begin * N, end * N, r, z);
    });
  }

 private:
  void multiply(std::int64_t begin, std::int64_t end, const T* r, T* z) const {
    const T* inverses = inverses_.data();
    for (std::int64_t k = begin; k < end; ++k) {
      for (int i = 0; i < N; ++i) {
        T sum = inverses[k * N * N + i] * r[k * N];
        for (int j = 1; j < N; ++j) sum += inverses[(k * N + j) * N + i] * r[k * N + j];
        z[k * N + i] = sum;
      }
    }
  }

  Buffer<T> inverses_;
  FixedLoop blocks_;
};

template <class T>
class GpuJacobi final : public LinearMap {
 public:
  GpuJacobi(const GpuCsr& a, int block, bool is_definite)
      : gpu_(a.gpu()), size_(a.rows()), block_(block), inverses_(*a.context, std::int64_t{size_} * block, purpose) {
    gpu_.run(invert_diagonal, grid_for(size_ / block), {a.view(), block, is_definite, inverses_.data()});
  }

  void apply(const ArrayHandle& in, const ArrayHandle& out) override {
    gpu_.run(multiply_diagonal, grid_for(size_),
             {scalar_type_of<T>(), size_, block_, inverses_.data(), numbers_of<T>(in), mutable_numbers_of<T>(out)});
  }

 private:
  Gpu& gpu_;
  int size_;
  int block_;
  GpuBuffer<T> inverses_;
};

}  // namespace

template <class T>
std::unique_ptr<LinearMap> make_jacobi(const MatrixState<T>& a, int block, bool is_definite) {
  if (a.has_gpu()) return std::make_unique<GpuJacobi<T>>(a.device(), block, is_definite);
  return with_constant_block(block, [&](auto size) -> std::unique_ptr<LinearMap> {
    return std::make_unique<HostJacobi<T, size>>(a.host(), is_definite);
  });
}

template std::unique_ptr<LinearMap> make_jacobi(const MatrixState<float>&, int, bool);
template std::unique_ptr<LinearMap> make_jacobi(const MatrixState<double>&, int, bool);

}  // namespace lacuna::detail
