#include <bit>

#include "core/platform/processor.hpp"
#include "solvers/direct/lanes.hpp"
#include "solvers/direct/vectors.hpp"
#include "solvers/ordering/reduce_pieces.hpp"
#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {
namespace {

/// Magnitudes have the same order as their bits, in which NaN comes last. So a maximum of integers, which compilers
/// vectorize, finds a NaN too.
std::int64_t magnitude_bits(double value) { return std::bit_cast<std::int64_t>(value) & INT64_MAX; }

class HostVectors final : public Vectors {
 public:
  HostVectors(const Factor& factor, Side side, std::int64_t count)
      : factor_(factor),
        context_(*factor.matrix.a.context),
        size_(factor.matrix.a.rows()),
        count_(std::min(count, largest_batch)),
        side_(side),
        finds_condition_(count == 1 && !factor.knows_condition(side)),
        equation_scale_(factor.matrix.equation_scale(side).data()),
        unknown_scale_(factor.matrix.unknown_scale(side).data()),
        residuals_(factor.backend->workspaces(), context_.memory(), size_ * (count_ + (finds_condition_ ? 1 : 0))) {}

  Columns<double> residuals() override { return {residuals_.data(), size_, count_}; }

  Size start(const double* b, double* x, double* residual) override {
    return measure([=, scale = equation_scale_](std::int64_t i) {
      const double value = residual[i] = b[i];
      x[i] = 0;
      return Size{value, value * scale[i]};
    });
  }

  void scale(double* residual, double factor) override {
    measure([=, scale = equation_scale_](std::int64_t i) {
      residual[i] = residual[i] * scale[i] * factor;
      return Size{};
    });
  }

  void substitute(Columns<double> residuals) override {
    if (!std::exchange(finds_condition_, false)) return factor_.backend->solve(side_, residuals);
    // The vector that estimates the condition goes along with the first solve, which costs less than its own would.
    const std::span<double> probe(residuals[1], size_);
    fill_condition_probe(probe);
    factor_.backend->solve(side_, {residuals.data, size_, 2});
    factor_.note_condition(side_, measure([z = probe.data()](std::int64_t i) { return Size{z[i]}; }).plain);
  }

  Size advance(double* x, const double* step, double factor) override {
    return measure([=, scale = unknown_scale_](std::int64_t i) {
      const double value = x[i] += step[i] * factor * scale[i];
      return Size{value, value / scale[i]};
    });
  }

  void multiply(std::span<const double* const> x, Columns<double> products) override {
    const Csr<double>& a = factor_.matrix.a;
    if (side_ == Side::transposed) {
      for (std::int64_t k = 0; k < std::ssize(x); ++k)
        detail::multiply<double>(a, side_, {x[k], size_}, {products[k], size_});
      return;
    }
    constexpr int lanes = 8;
    std::int64_t k = 0;
    for (; std::ssize(x) - k > lanes / 2; k += lanes) multiply_in_lanes<lanes>(x.subspan(k), products, k);
    for (; k < std::ssize(x); ++k) {
      for_rows([&](std::int64_t begin, std::int64_t end) { multiply_rows(a, begin, end, x[k], products[k]); });
    }
  }

  Size find_residual(const double* b, const double* product, double* residual) override {
    return measure([=, scale = equation_scale_](std::int64_t i) {
      const double value = residual[i] = b[i] - product[i];
      return Size{value, value * scale[i]};
    });
  }

  ForwardError estimate_error(const double* b, const double* x, double* residual) override {
    return factor_.estimate_error(side_, b, x, residual);
  }

  std::vector<double> to_host(const double* vector) override { return {vector, vector + size_}; }

 private:
  template <class Piece>
  void for_rows(const Piece& piece) const {
    const std::int64_t grain = factor_.matrix.a.pattern->grain();
    if (size_ <= 2 * grain) return piece(0, size_);
    context_.parallel_for(size_, grain, std::cref(piece));
  }

  /// Multiplies the first N of x, or all if they are fewer, into the products from `first` on.
  template <int N>
  void multiply_in_lanes(std::span<const double* const> x, Columns<double> products, std::int64_t first) const {
    const Csr<double>& a = factor_.matrix.a;
    const int count = std::min(N, static_cast<int>(x.size()));
    products.count = first + count;
    Workspaces::Lease room(factor_.backend->workspaces(), context_.memory(), size_ * N);
    auto* packed = reinterpret_cast<Lanes<N>*>(room.data());
    for_rows([&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        packed[i] = Lanes<N>::of([&](int k) { return k < count ? x[k][i] : 0.0; });
      }
    });
    for_rows([&](std::int64_t begin, std::int64_t end) {
      run_widely([&, columns = a.pattern->indices(), values = a.values.get()] {
        for (auto row = static_cast<int>(begin); row < end; ++row) {
          Lanes<N> sum{};
          for (const std::int64_t slot : a.pattern->slots(row)) sum += values[slot] * packed[columns[slot]];
          sum.store(products, first, row);
        }
      });
    });
  }

  /// The largest magnitudes of what `element(i)` returns. Each call may touch only element i of any vector.
  template <class Element>
  Size measure(const Element& element) const {
    const auto piece = [&](std::int64_t begin, std::int64_t end) {
      Size most{};
      run_widely([&most, element, begin, end] {
        std::int64_t plain = 0;
        std::int64_t scaled = 0;
        const Element local = element;
        for (std::int64_t i = begin, stop = end; i < stop; ++i) {
          const Size size = local(i);
          plain = std::max(plain, magnitude_bits(size.plain));
          scaled = std::max(scaled, magnitude_bits(size.scaled));
        }
        most = {std::bit_cast<double>(plain), std::bit_cast<double>(scaled)};
      });
      return most;
    };
    return reduce_pieces(context_, size_, vector_grain, piece, [](const Size& a, const Size& b) {
      return Size{larger(a.plain, b.plain), larger(a.scaled, b.scaled)};
    });
  }

  const Factor& factor_;
  ContextState& context_;
  std::int64_t size_;
  std::int64_t count_;
  Side side_;
  bool finds_condition_;
  const double* equation_scale_;
  const double* unknown_scale_;
  Workspaces::Lease residuals_;
};

}  // namespace

void Factor::solve(Side side, Columns<const double> b, Columns<double> x) const {
  constexpr std::int64_t most_numbers_kept = 1 << 17;
  {
    HostVectors vectors(*this, side, b.count);
    refine(*this, side, vectors, b, x);
  }
  if (b.count > 2 && b.count * b.rows > most_numbers_kept) backend->workspaces().release();
}

}  // namespace lacuna::detail
