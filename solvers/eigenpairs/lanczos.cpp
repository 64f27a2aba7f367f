// The block Lanczos method with full reorthogonalization and thick restarts (Wu and Simon, 2000).
//
// With S the shifted inverse, it keeps S V = [V, W] H. The vectors V have been multiplied by S, and the block W is
// next. An eigenpair (theta, y) of the square part of H gives a Ritz pair (theta, V y), and the last rows of H times y
// give its residual.
#include "solvers/eigenpairs/lanczos.hpp"

#include <Eigen/Eigenvalues>

#include "core/poll.hpp"

namespace lacuna::detail::spectrum {
namespace {

/// As many as a free body has rigid motions.
constexpr int widest_block = 6;

/// The Ritz pairs, from the largest magnitude down.
struct RitzPairs {
  Eigen::VectorXd values;
  Eigen::MatrixXd weights;
  Eigen::MatrixXd residuals;  ///< In terms of the next block.
};

class Lanczos {
 public:
  Lanczos(const Pencil& pencil, Basis& basis, const LanczosGoal& goal)
      : pencil_(pencil),
        basis_(basis),
        goal_(goal),
        known_(basis.size()),
        width_(std::min(goal.count, widest_block)),
        capacity_(std::min(2 * goal.count + 8 * width_ + 16, pencil.size() - known_ + 2 * width_)),
        h_(Eigen::MatrixXd::Zero(capacity_, capacity_)) {
    basis_.reserve(known_ + capacity_);
  }

  LanczosResult run() {
    DenseColumns noise(pencil_.context(), pencil_.size(), width_, purpose);
    noise.fill_with_noise(goal_.seed);
    basis_.append(std::move(noise));
    purify();
    if (pending() == 0) return {};
    for (int steps = 1, next_check = 0;; ++steps) {
      poll_host(pencil_.context());
      step();
      const bool is_full = done_ + 2 * pending() > capacity_;
      const bool is_last = pending() == 0 || steps >= goal_.most_steps;
      if (!is_full && !is_last && done_ < next_check) continue;
      const RitzPairs ritz = find_ritz_pairs();
      const int wanted = count_wanted(ritz);
      int converged = 0;
      while (converged < wanted && has_converged(ritz, converged, steps)) ++converged;
      if (converged == wanted || is_last) {
        basis_.combine(known_, ritz.weights.leftCols(converged));
        purify();
        if (converged == wanted) return {steps};
        return {steps, ritz.values[converged] + 2 * ritz.residuals.col(converged).norm()};
      }
      if (is_full) restart(ritz, (goal_.count + done_) / 2);
      // The Ritz pairs cost the cube of their number.
      next_check = done_ + done_ / 8;
    }
  }

 private:
  [[nodiscard]] int pending() const { return basis_.size() - known_ - done_; }

  /// Multiplies all the new vectors by S, which takes out what M does not see of them.
  void purify() {
    if (basis_.size() == known_) return;
    DenseColumns images = pencil_.shift_invert(basis_.columns(known_, basis_.size() - known_));
    basis_.truncate(known_);
    basis_.append(std::move(images));
  }

  void step() {
    const int width = pending();
    const Eigen::MatrixXd coefficients = basis_.append(pencil_.shift_invert(basis_.columns(known_ + done_, width)));
    const int rows = basis_.size() - known_;
    h_.block(0, done_, rows, width) = coefficients.bottomRows(rows);
    done_ += width;
  }

  [[nodiscard]] RitzPairs find_ritz_pairs() const {
    const Eigen::MatrixXd square = h_.topLeftCorner(done_, done_);
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> dense(Eigen::MatrixXd((square + square.transpose()) / 2));
    std::vector<int> order(done_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](int k) { return std::abs(dense.eigenvalues()[k]); });
    const Eigen::MatrixXd weights = dense.eigenvectors()(Eigen::indexing::all, order);
    return {dense.eigenvalues()(order), weights, h_.block(done_, 0, pending(), done_) * weights};
  }

  /// The rounding of the largest eigenvalue swamps the small ones, so they wait for a run in which it is known.
  [[nodiscard]] int count_wanted(const RitzPairs& ritz) const {
    constexpr double widest_range = 1e4;
    const double least = std::max(goal_.floor, std::abs(ritz.values[0]) / widest_range);
    int count = 1;
    while (count < std::min(goal_.count, done_) && std::abs(ritz.values[count]) >= least) ++count;
    return count;
  }

  /// Beside the shift, rounding splits a repeated eigenvalue into a cluster that differs from one solve to the next.
  [[nodiscard]] bool has_converged(const RitzPairs& ritz, int k, int steps) const {
    constexpr int slow = 20;
    const double theta = std::abs(ritz.values[k]);
    return ritz.residuals.col(k).norm() <= std::max(goal_.tolerance, steps < slow ? 0 : goal_.noise * theta) * theta;
  }

  /// Replaces V by the first `kept` Ritz vectors.
  void restart(const RitzPairs& ritz, int kept) {
    const int width = pending();
    Eigen::MatrixXd weights = Eigen::MatrixXd::Zero(done_ + width, kept + width);
    weights.topLeftCorner(done_, kept) = ritz.weights.leftCols(kept);
    weights.bottomRightCorner(width, width).setIdentity();
    basis_.combine(known_, weights);
    h_.setZero();
    h_.diagonal().head(kept) = ritz.values.head(kept);
    h_.block(kept, 0, width, kept) = ritz.residuals.leftCols(kept);
    done_ = kept;
  }

  const Pencil& pencil_;
  Basis& basis_;
  LanczosGoal goal_;
  int known_;
  int width_;
  int capacity_;
  Eigen::MatrixXd h_;
  int done_ = 0;  // the columns of V
};

}  // namespace

LanczosResult run_lanczos(const Pencil& pencil, Basis& basis, const LanczosGoal& goal) {
  return Lanczos(pencil, basis, goal).run();
}

}  // namespace lacuna::detail::spectrum
