#include "solvers/eigenpairs/basis.hpp"

#include "sparse/storage/reduce.hpp"

namespace lacuna::detail::spectrum {
namespace {

/// Products with the basis are cut into pieces of this many rows, whatever the threads.
constexpr std::int64_t piece_rows = 2048;

template <class Body>
void for_each_piece(ContextState& context, std::int64_t rows, const Body& body) {
  context.parallel_for(divide_up(rows, piece_rows), 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t k = begin; k < end; ++k) body(k * piece_rows, std::min(piece_rows, rows - k * piece_rows));
  });
}

}  // namespace

void Basis::reserve(int capacity) {
  if (capacity <= vectors_.count()) return;
  DenseColumns larger(pencil_.context(), pencil_.size(), capacity, purpose);
  larger.matrix().leftCols(size_) = vectors_.matrix().leftCols(size_);
  vectors_ = std::move(larger);
}

Eigen::MatrixXd Basis::remove_components(int first, Columns<double> block) const {
  const int count = size_ - first;
  Eigen::MatrixXd components = Eigen::MatrixXd::Zero(count, block.count);
  if (count == 0) return components;
  const auto v = vectors_.matrix();
  const DenseColumns weighted = pencil_.times_mass({block.data, block.rows, block.count});
  const auto piece = [&](std::int64_t begin, std::int64_t end) -> Eigen::MatrixXd {
    return v.block(begin, first, end - begin, count).transpose() * weighted.matrix().middleRows(begin, end - begin);
  };
  const auto sum = [](const Eigen::MatrixXd& a, const Eigen::MatrixXd& b) -> Eigen::MatrixXd { return a + b; };
  components = reduce(pencil_.context(), block.rows, piece_rows, components, piece, sum);
  Eigen::Map<Eigen::MatrixXd> w(block.data, block.rows, block.count);
  for_each_piece(pencil_.context(), block.rows, [&](std::int64_t top, std::int64_t rows) {
    w.middleRows(top, rows).noalias() -= v.block(top, first, rows, count) * components;
  });
  return components;
}

Eigen::VectorXd Basis::norms(Columns<const double> block) const {
  const Eigen::Map<const Eigen::MatrixXd> w(block.data, block.rows, block.count);
  return w.cwiseProduct(pencil_.times_mass(block).matrix()).colwise().sum().cwiseMax(0).cwiseSqrt();
}

/// Gram-Schmidt, repeated until a pass no longer shrinks the vector much (Daniel, Gragg, Kaufman and Stewart, 1976).
Eigen::MatrixXd Basis::append(DenseColumns block) {
  constexpr double rounding = 1e-14;
  constexpr int most_passes = 4;
  const int earlier = size_;
  Eigen::MatrixXd coefficients = Eigen::MatrixXd::Zero(earlier + block.count(), block.count());
  const Eigen::VectorXd original = norms(block.to_read());
  coefficients.topRows(earlier) = remove_components(0, block.to_write());
  const Eigen::VectorXd reduced = norms(block.to_read());
  coefficients.topRows(earlier) += remove_components(0, block.to_write());

  for (int j = 0; j < block.count(); ++j) {
    double length = reduced[j];
    for (int pass = 0; pass < most_passes && length > rounding * original[j]; ++pass) {
      const int first = pass == 0 ? earlier : 0;
      coefficients.block(first, j, size_ - first, 1) += remove_components(first, {block[j], pencil_.size()});
      const double before = std::exchange(length, norms({block[j], pencil_.size()})[0]);
      if (length < before / 2) continue;
      coefficients(size_, j) = length;
      vectors_.matrix().col(size_++) = block.matrix().col(j) / length;
      break;
    }
  }
  return coefficients.topRows(size_);
}

void Basis::combine(int first, const Eigen::MatrixXd& weights) {
  auto v = vectors_.matrix();
  for_each_piece(pencil_.context(), pencil_.size(), [&](std::int64_t top, std::int64_t rows) {
    const Eigen::MatrixXd combined = v.block(top, first, rows, weights.rows()) * weights;
    v.block(top, first, rows, weights.cols()) = combined;
  });
  size_ = first + static_cast<int>(weights.cols());
}

}  // namespace lacuna::detail::spectrum
