#include "solvers/amg/smoother.hpp"

#include "solvers/iterative/entrywise.hpp"

namespace lacuna::detail::amg {
namespace {

std::int64_t rows_in_a_piece(const BlockMatrix<float>& a) {
  constexpr std::int64_t numbers = 1 << 14;
  return std::max<std::int64_t>(1, numbers * a.nodes() / (a.size() + a.rows()));
}

/// Of a symmetric tridiagonal matrix, by bisection: the pivots of T - x I are all negative only if x is beyond it.
double largest_eigenvalue_of(const std::vector<double>& diagonal, const std::vector<double>& beside) {
  constexpr int bisections = 24;
  double low = 0;
  double high = std::ranges::max(diagonal) + 2 * std::ranges::max(beside);
  for (int step = 0; step < bisections; ++step) {
    const double middle = (low + high) / 2;
    double pivot = -1;
    for (std::size_t k = 0; k < diagonal.size() && pivot < 0; ++k)
      pivot = diagonal[k] - middle - beside[k] * beside[k] / pivot;
    (pivot < 0 ? high : low) = middle;
  }
  return high;
}

}  // namespace

Product::Product(ContextState& context, BlockMatrix<float> a)
    : a_(std::move(a)), rows_(context, a_.nodes(), rows_in_a_piece(a_)) {}

Smoother::Smoother(ContextState& context, BlockMatrix<float> a, int steps)
    : a_(context, std::move(a)),
      numbers_(context, a_.matrix().rows(), FixedLoop::vector_piece),
      x_(context.memory(), a_.matrix().rows(), purpose),
      last_(context.memory(), x_.size(), purpose, Contents::zeros),
      product_(context.memory(), x_.size(), purpose),
      largest_eigenvalue_(estimate_largest_eigenvalue()) {
  // The cycle is positive definite only if no eigenvalue is above highest + lowest.
  const double highest = 1.1 * largest_eigenvalue_;
  const double lowest = highest / 10;
  const double center = (highest + lowest) / 2;
  const double radius = (highest - lowest) / 2;
  steps_.push_back({0, 1 / center});
  for (double rho = radius / center; std::ssize(steps_) < steps;) {
    const double last_rho = std::exchange(rho, 1 / (2 * center / radius - rho));
    steps_.push_back({rho * last_rho, 2 * rho / radius});
  }
}

/// A few steps of the Lanczos method.
double Smoother::estimate_largest_eigenvalue() {
  constexpr int most_steps = 12;
  constexpr double exhausted = 1e-6;
  double* v = x_.data();
  double* last = last_.data();
  double* w = product_.data();
  double length = std::sqrt(numbers_.sum([&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) v[i] = entry_of<double>(Entrywise::noise, nullptr, nullptr, 0, i);
    return dot_of(begin, end, v, v);
  }));
  std::vector<double> diagonal;
  std::vector<double> beside{0};
  // The vector v is kept at its `length`, and the last one at a length of 1.
  while (std::ssize(diagonal) < most_steps && length > exhausted) {
    const double inverse = 1 / length;
    const double alpha = inverse * inverse *
                         a_.apply(v, w, [&](std::int64_t begin, std::int64_t end) { return dot_of(begin, end, v, w); });
    const double beta = beside.back();
    length = std::sqrt(numbers_.sum([&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const double unit = v[i] * inverse;
        v[i] = w[i] * inverse - alpha * unit - beta * last[i];
        last[i] = unit;
      }
      return dot_of(begin, end, v, v);
    }));
    diagonal.push_back(alpha);
    beside.push_back(length);
  }
  return std::max(1.0, largest_eigenvalue_of(diagonal, beside));
}

void Smoother::start(const double* b) {
  numbers_.for_each(
      [b, x = x_.data(), last = last_.data(), length = steps_[0].length](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) x[i] = length * b[i];
        std::fill(last + begin, last + end, 0.0);
      });
  for (const Step step : std::span(steps_).subspan(1)) take(step, b);
}

void Smoother::improve(const double* b) {
  for (const Step step : steps_) take(step, b);
}

void Smoother::take(Step step, const double* b) {
  const double* x = x_.data();
  double* other = last_.data();
  double* product = product_.data();
  a_.apply(x, product, [=](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i)
      other[i] = x[i] + step.momentum * (x[i] - other[i]) + step.length * (b[i] - product[i]);
    return 0.0;
  });
  std::swap(x_, last_);
}

const double* Smoother::residual(const double* b) {
  double* r = product_.data();
  a_.apply(x_.data(), r, [=](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) r[i] = b[i] - r[i];
    return 0.0;
  });
  return r;
}

void Smoother::correct(Product& p, const double* coarse) {
  p.apply(coarse, product_.data(), [x = x_.data(), change = product_.data()](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) x[i] += change[i];
    return 0.0;
  });
}

}  // namespace lacuna::detail::amg
