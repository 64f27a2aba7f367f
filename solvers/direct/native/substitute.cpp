// A solve goes up the tree with L and down it with U. Each front has a vector of its own, which it sums from its
// children's and then takes from its parent's, so no two threads write to one place.
#include "solvers/direct/native/fronts.hpp"

namespace lacuna::detail {
namespace {

template <class T>
class Substitution {
 public:
  Substitution(ContextState& context, const Fronts<T>& factor, Side side, Columns<double> x)
      : factor_(factor), plan_(factor.plan), transposed_(side == Side::transposed), x_(x), starts_(plan_.size() + 1) {
    for (int index = 0; index < plan_.size(); ++index) {
      starts_[index + 1] = starts_[index] + factor.fronts[index].panel.height() * x.count;
    }
    vectors_ = {context.memory(), starts_.back(), "a solve"};
  }

  void forward(int index) {
    const Front<T>& front = factor_.fronts[index];
    const Panel<T>& panel = front.panel;
    const Columns<double> w = vectors_of(index);
    const std::span<const int> own = own_lines(index, transposed_ ? plan_.symbolic().columns : plan_.symbolic().rows);
    const std::vector<int>& order = transposed_ ? panel.column_order : panel.row_order;
    for (int k = 0; k < w.count; ++k) {
      std::fill_n(w[k], w.rows, 0.0);
      std::ranges::transform(own, w[k] + factor_.received(index), [b = x_[k]](int line) { return b[line]; });
      for (const int child : plan_.children(index)) {
        factor_.for_each_passed_row(
            child, [to = w[k], from = vectors_of(child)[k]](int row, int above) { to[above] += from[row]; });
      }
      if (order.empty()) continue;
      const std::vector<double> unpivoted(w[k], w[k] + panel.width);
      for (int row = 0; row < panel.width; ++row) w[k][row] = unpivoted[order[row]];
    }
    factor_.kernels.forward(panel.sides[transposed_ ? 1 : 0], front.eliminated, w.data, static_cast<int>(w.count));
    for (int k = 0; k < w.count; ++k) divide_by_pivots(front, w[k]);
  }

  void backward(int index) {
    const Front<T>& front = factor_.fronts[index];
    const Panel<T>& panel = front.panel;
    const Columns<double> w = vectors_of(index);
    const int parent = plan_.node(index).parent;
    for (int k = 0; k < w.count && parent >= 0; ++k) {
      factor_.for_each_passed_row(
          index, [to = w[k], from = vectors_of(parent)[k]](int row, int above) { to[row] = from[above]; });
    }
    factor_.kernels.backward(panel.sides[transposed_ ? 0 : 1], front.eliminated, w.data, static_cast<int>(w.count));

    const std::span<const int> own = own_lines(index, transposed_ ? plan_.symbolic().rows : plan_.symbolic().columns);
    const std::vector<int>& order = transposed_ ? panel.row_order : panel.column_order;
    for (int k = 0; k < w.count; ++k) {
      if (!order.empty()) {
        const std::vector<double> pivoted(w[k], w[k] + panel.width);
        for (int row = 0; row < panel.width; ++row) w[k][order[row]] = pivoted[row];
      }
      const double* next = w[k] + factor_.received(index);
      for (const int line : own) x_[k][line] = *next++;
    }
  }

 private:
  Columns<double> vectors_of(int index) {
    return {vectors_.data() + starts_[index], factor_.fronts[index].panel.height(), x_.count};
  }

  /// The rows or columns of the matrix that belong to a supernode.
  [[nodiscard]] std::span<const int> own_lines(int index, const Permutation& lines) const {
    return std::span(lines.original).subspan(plan_.node(index).first, plan_.node(index).width);
  }

  static void divide_by_pivots(const Front<T>& front, double* w) {
    const Panel<T>& panel = front.panel;
    for (int k = 0; k < front.eliminated; ++k) {
      if (panel.begins_pair(k)) {
        const PairInverse inverse(panel.at(k, k), panel.subdiagonal[k], panel.at(k + 1, k + 1));
        std::ranges::copy(inverse(w[k], w[k + 1]), w + k);
        ++k;
      } else {
        w[k] /= panel.at(k, k);
      }
    }
  }

  const Fronts<T>& factor_;
  const Plan& plan_;
  bool transposed_;
  Columns<double> x_;
  std::vector<std::int64_t> starts_;
  Buffer<double> vectors_;
};

}  // namespace

template <class T>
void solve_fronts(ContextState& context, const Fronts<T>& fronts, Side side, Columns<double> x) {
  Substitution<T> substitution(context, fronts, side, x);
  const Schedule& schedule = fronts.plan.schedule();
  schedule.upward(context, [&] {
    return [&](Range task) {
      for (int index = task.begin; index < task.end; ++index) substitution.forward(index);
    };
  });
  schedule.downward(context, [&](Range task) {
    for (int index = task.end - 1; index >= task.begin; --index) substitution.backward(index);
  });
}

template void solve_fronts(ContextState&, const Fronts<float>&, Side, Columns<double>);
template void solve_fronts(ContextState&, const Fronts<double>&, Side, Columns<double>);

}  // namespace lacuna::detail
