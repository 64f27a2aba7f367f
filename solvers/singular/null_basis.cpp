#include "solvers/singular/null_space.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

int most_pins_in(const std::vector<ConnectedPart>& parts) {
  std::size_t most = 0;
  for (const ConnectedPart& part : parts) most = std::max(most, part.pins.size());
  return static_cast<int>(most);
}

}  // namespace

NullBasis::NullBasis(const Csr<double>& a, const Pinning& pinning, const Factor& pinned, int boundary)
    : context_(a.context), parts_(pinning.parts) {
  for (const ConnectedPart& part : parts_)
    vectors_.emplace_back(*context_, part.unknowns.size(), part.pins.size(), for_null_space);
  // Column j of a batch serves pin number first + j of every part.
  for (int first = 0, most = most_pins_in(parts_); first < most; first += solve_batch) {
    const int count = std::min(solve_batch, most - first);
    const auto for_each_pin = [&](const auto& visit) {
      for (std::size_t k = 0; k < parts_.size(); ++k) {
        for (int j = 0; j < count && first + j < std::ssize(parts_[k].pins); ++j)
          visit(k, j, parts_[k].pins[first + j]);
      }
    };
    DenseColumns loads(*context_, a.rows(), count, for_null_space);
    DenseColumns motions(*context_, a.rows(), count, for_null_space);
    for_each_pin([&](std::size_t /*part*/, int j, int pin) {
      a.for_each_in_row(pin, [&](int row, double value) { loads[j][row] -= value; });
    });
    for (const int pin : pinning.pins) loads.matrix().row(pin).setZero();
    pinned.solve(Side::plain, loads.to_read(), motions.to_write());
    for_each_pin([&](std::size_t part, int j, int pin) {
      motions[j][pin] = 1;
      std::ranges::transform(parts_[part].unknowns, vectors_[part][first + j], [&](int unknown) {
        return (unknown < boundary) == (pin < boundary) ? motions[j][unknown] : 0;
      });
    });
  }
  orthonormalize();
}

NullBasis::NullBasis(const NullBasis& other, std::span<const double> scales)
    : context_(other.context_), parts_(other.parts_) {
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    const std::vector<int>& unknowns = parts_[k].unknowns;
    DenseColumns& vectors = vectors_.emplace_back(*context_, unknowns.size(), parts_[k].pins.size(), for_null_space);
    for (std::int64_t j = 0; j < vectors.count(); ++j) {
      for (std::size_t i = 0; i < unknowns.size(); ++i) vectors[j][i] = other.vectors_[k][j][i] * scales[unknowns[i]];
    }
  }
  orthonormalize();
}

/// Classical Gram-Schmidt, run twice.
void NullBasis::orthonormalize() {
  for (DenseColumns& vectors : vectors_) {
    auto q = vectors.matrix();
    for (Eigen::Index j = 0; j < q.cols(); ++j) {
      for (int pass = 0; pass < 2; ++pass) {
        const Eigen::VectorXd components = q.leftCols(j).transpose() * q.col(j);
        q.col(j).noalias() -= q.leftCols(j) * components;
        q.col(j).stableNormalize();
      }
    }
  }
}

double NullBasis::project(double* vector) const {
  double removed = 0;
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    const std::vector<int>& unknowns = parts_[k].unknowns;
    for (std::int64_t j = 0; j < vectors_[k].count(); ++j) {
      const double* q = vectors_[k][j];
      long double sum = 0;
      for (std::size_t i = 0; i < unknowns.size(); ++i) sum += q[i] * vector[unknowns[i]];
      const auto component = static_cast<double>(sum);
      for (std::size_t i = 0; i < unknowns.size(); ++i) vector[unknowns[i]] -= component * q[i];
      removed = std::hypot(removed, component);
    }
  }
  return removed;
}

double NullBasis::largest_residual(const Csr<double>& a) const {
  double most = 0;
  for (int j = 0, count = most_pins_in(parts_); j < count; ++j) {
    Eigen::VectorXd vector = Eigen::VectorXd::Zero(a.rows());
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      if (j < vectors_[k].count()) vector(parts_[k].unknowns) = vectors_[k].matrix().col(j);
    }
    Eigen::VectorXd residual(a.rows());
    multiply<double>(a, Side::plain, {vector.data(), a.rows()}, {residual.data(), a.rows()});
    most = larger(most, residual.cwiseAbs().maxCoeff<Eigen::PropagateNaN>());
  }
  return most;
}

Csr<double> NullBasis::to_rows(int first, int count) const {
  std::vector<std::pair<std::size_t, int>> chosen;  // a part and one of its vectors
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    for (int j = 0; j < vectors_[k].count(); ++j) {
      if (parts_[k].pins[j] >= first && parts_[k].pins[j] < first + count) chosen.emplace_back(k, j);
    }
  }
  const auto for_each_entry = [&](int row, const auto& visit) {
    const auto [k, j] = chosen[row];
    for (std::size_t i = 0; i < parts_[k].unknowns.size(); ++i) {
      if (vectors_[k][j][i] != 0) visit(parts_[k].unknowns[i] - first, vectors_[k][j][i]);
    }
  };
  return make_csr(context_, to_int(chosen.size()), count, for_each_entry);
}

}  // namespace lacuna::detail
