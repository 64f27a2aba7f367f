#include <numeric>

#include "core/gpu/buffer.hpp"
#include "solvers/iterative/arithmetic.hpp"
#include "solvers/iterative/gpu/routines.hpp"

namespace lacuna::detail {
namespace {

constexpr Routine<VectorJob> find_max_norm{lacuna_krylov_ptx, "find_max_norm"};
constexpr Routine<VectorJob> dot_shares{lacuna_krylov_ptx, "dot_shares"};
constexpr Routine<VectorJob> axpby_vectors{lacuna_krylov_ptx, "axpby_vectors"};
constexpr Routine<VectorJob> advance_shares{lacuna_krylov_ptx, "advance_shares"};
constexpr Routine<MapEntries> map_entries{lacuna_krylov_ptx, "map_entries"};

template <class T>
class GpuArithmetic final : public Arithmetic<T> {
 public:
  GpuArithmetic(ContextState& context, std::int64_t size)
      : gpu_(*context.gpu()),
        shares_(size),
        results_(context, shares_.count(), "a reduction"),
        sums_(shares_.count()) {}

  double max_norm(const T* v) override {
    gpu_.zero(results_.data(), sizeof(double));
    gpu_.run(find_max_norm, grid_for(shares_.items), {type, shares_, results_.data(), v});
    return results_.read(0);
  }

  double dot(const T* u, const T* v) override { return sum(dot_shares, {type, shares_, results_.data(), u, v}); }

  void axpby(T* out, T alpha, const T* u, T beta, const T* v) override {
    gpu_.run(axpby_vectors, grid_for(shares_.items), {type, shares_, nullptr, u, v, out, nullptr, alpha, beta});
  }

  double advance(T alpha, const T* p, const T* q, T* x, T* r) override {
    return sum(advance_shares, {type, shares_, results_.data(), p, q, x, r, alpha});
  }

  void entrywise(Entrywise operation, T* out, const T* u, const T* v, int seed) override {
    gpu_.run(map_entries, grid_for(shares_.items), {type, operation, seed, shares_.items, u, v, out});
  }

 private:
  static constexpr ScalarType type = scalar_type_of<T>();

  /// The host has to wait for the total anyway, and adding up the shares there saves a launch.
  double sum(const Routine<VectorJob>& routine, const VectorJob& job) {
    gpu_.run(routine, {shares_.count(), tile_threads}, job);
    results_.download(sums_);
    return std::accumulate(sums_.begin(), sums_.end(), 0.0);
  }

  Gpu& gpu_;
  Shares shares_;
  GpuBuffer<double> results_;
  std::vector<double> sums_;
};

}  // namespace

template <class T>
std::unique_ptr<Arithmetic<T>> make_gpu_arithmetic(ContextState& context, std::int64_t size) {
  return std::make_unique<GpuArithmetic<T>>(context, size);
}

template std::unique_ptr<Arithmetic<float>> make_gpu_arithmetic(ContextState&, std::int64_t);
template std::unique_ptr<Arithmetic<double>> make_gpu_arithmetic(ContextState&, std::int64_t);

}  // namespace lacuna::detail
