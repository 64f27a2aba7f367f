#include "solvers/direct/vectors.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

/// Right-hand sides that go through the factor together, so that it is read from memory once for all of them.
constexpr std::int64_t batch_size = 8;

class HostVectors final : public Vectors {
 public:
  HostVectors(const Factor& factor, Side side, std::int64_t count)
      : factor_(factor),
        context_(*factor.matrix.a.context),
        size_(factor.matrix.a.rows()),
        count_(std::min(count, batch_size)),
        side_(side),
        equation_scale_(factor.matrix.equation_scale(side).data()),
        unknown_scale_(factor.matrix.unknown_scale(side).data()),
        residuals_(context_.memory(), size_ * count_, "a solve") {}

  Columns<double> residuals() override { return {residuals_.data(), size_, count_}; }

  Size start(const double* b, double* x, double* residual) override {
    return measure([=, this](std::int64_t i) {
      x[i] = 0;
      residual[i] = b[i];
      return Size{b[i], b[i] * equation_scale_[i]};
    });
  }

  void scale(double* residual, double factor) override {
    context_.parallel_for(size_, vector_grain, [=, this](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) residual[i] = residual[i] * equation_scale_[i] * factor;
    });
  }

  void substitute(Columns<double> residuals) override { factor_.backend->solve(side_, residuals); }

  Size advance(double* x, const double* step, double factor) override {
    return measure([=, this](std::int64_t i) {
      x[i] += step[i] * factor * unknown_scale_[i];
      return Size{x[i], x[i] / unknown_scale_[i]};
    });
  }

  Size find_residual(const double* b, const double* x, double* residual) override {
    multiply<double>(factor_.matrix.a, side_, {x, size_}, {residual, size_});
    return measure([=, this](std::int64_t i) {
      residual[i] = b[i] - residual[i];
      return Size{residual[i], residual[i] * equation_scale_[i]};
    });
  }

  double estimate_error(const double* b, const double* x, const double* residual) override {
    return factor_.estimate_error(side_, b, x, residual);
  }

  std::vector<double> to_host(const double* vector) override { return {vector, vector + size_}; }

 private:
  /// The largest magnitudes of what `element(i)` returns.
  template <class Element>
  [[nodiscard]] Size measure(const Element& element) const {
    const auto larger_size = [](const Size& a, const Size& b) {
      return Size{larger(a.plain, std::abs(b.plain)), larger(a.scaled, std::abs(b.scaled))};
    };
    const auto piece = [&](std::int64_t begin, std::int64_t end) {
      Size size;
      for (std::int64_t i = begin; i < end; ++i) size = larger_size(size, element(i));
      return size;
    };
    return reduce(context_, size_, vector_grain, Size{}, piece, larger_size);
  }

  const Factor& factor_;
  ContextState& context_;
  std::int64_t size_;
  std::int64_t count_;
  Side side_;
  const double* equation_scale_;
  const double* unknown_scale_;
  Buffer<double> residuals_;
};

}  // namespace

void Factor::solve(Side side, Columns<const double> b, Columns<double> x) const {
  HostVectors vectors(*this, side, b.count);
  refine(*this, side, vectors, b, x);
}

}  // namespace lacuna::detail
