// A solve goes up the tree with L and down it with U. Each front has a vector of its own, which it sums from its
// children's and then takes from its parent's, so no two threads write to one place.
#include "solvers/direct/lanes.hpp"
#include "solvers/direct/native/fronts.hpp"

namespace lacuna::detail {
namespace {

/// The right-hand sides go through in groups of N, and a front has a vector of Lanes for each group.
template <class T, int N>
class Substitution {
 public:
  using Row = Lanes<N>;

  Substitution(const Fronts<T>& factor, Side side, Columns<double> b, Columns<double> x, double* room)
      : factor_(factor),
        plan_(factor.plan),
        transposed_(side == Side::transposed),
        b_(b),
        x_(x),
        groups_(static_cast<int>(divide_up(x.count, N))),
        vectors_(reinterpret_cast<Row*>(room)) {}

  void forward(int index) {
    const Front<T>& front = factor_.fronts[index];
    const Panel<T>& panel = front.panel;
    const Columns<Row> w = vectors_of(index);
    const std::span<const int> own = own_lines(index, transposed_ ? plan_.symbolic().columns : plan_.symbolic().rows);
    const std::vector<int>& order = transposed_ ? panel.column_order : panel.row_order;
    for (int k = 0; k < groups_; ++k) {
      std::fill_n(w[k], w.rows, Row{});
      Row* next = w[k] + factor_.received(index);
      for (const int line : own) *next++ = Row::load(b_, k * N, line);
      for (const int child : plan_.children(index)) {
        factor_.for_each_passed_row(
            child, [to = w[k], from = vectors_of(child)[k]](int row, int above) { to[above] += from[row]; });
      }
      if (order.empty()) continue;
      Row* unpivoted = w[groups_];
      std::copy_n(w[k], panel.width, unpivoted);
      for (int row = 0; row < panel.width; ++row) w[k][row] = unpivoted[order[row]];
    }
    const auto kernel = N == 1 ? factor_.kernels.forward : factor_.kernels.forward_block;
    kernel(panel.sides[transposed_ ? 1 : 0], front.eliminated, reinterpret_cast<double*>(w.data), groups_);
    for (int k = 0; k < groups_; ++k) divide_by_pivots(front, w[k], halfway_of(front)[k]);
  }

  void backward(int index) {
    const Front<T>& front = factor_.fronts[index];
    const Panel<T>& panel = front.panel;
    const Columns<Row> w = vectors_of(index);
    const int parent = plan_.node(index).parent;
    for (int k = 0; k < groups_; ++k) {
      std::copy_n(halfway_of(front)[k], front.eliminated, w[k]);
      if (parent < 0) continue;
      factor_.for_each_passed_row(
          index, [to = w[k], from = vectors_of(parent)[k]](int row, int above) { to[row] = from[above]; });
    }
    const auto kernel = N == 1 ? factor_.kernels.backward : factor_.kernels.backward_block;
    kernel(panel.sides[transposed_ ? 0 : 1], front.eliminated, reinterpret_cast<double*>(w.data), groups_);

    const std::span<const int> own = own_lines(index, transposed_ ? plan_.symbolic().rows : plan_.symbolic().columns);
    const std::vector<int>& order = transposed_ ? panel.row_order : panel.column_order;
    for (int k = 0; k < groups_; ++k) {
      if (!order.empty()) {
        Row* pivoted = w[groups_];
        std::copy_n(w[k], panel.width, pivoted);
        for (int row = 0; row < panel.width; ++row) w[k][order[row]] = pivoted[row];
      }
      const Row* next = w[k] + factor_.received(index);
      for (const int line : own) (next++)->store(x_, k * N, line);
    }
  }

 private:
  /// If the front has pivoted, they are followed by spare room for its width.
  Columns<Row> vectors_of(int index) {
    const Front<T>& front = factor_.fronts[index];
    return {vectors_ + front.first_in_solve * groups_, front.panel.height(), groups_};
  }

  Columns<Row> halfway_of(const Front<T>& front) {
    return {vectors_ + front.first_step * groups_, front.eliminated, groups_};
  }

  /// The rows or columns of the matrix that belong to a supernode.
  [[nodiscard]] std::span<const int> own_lines(int index, const Permutation& lines) const {
    return std::span(lines.original).subspan(plan_.node(index).first, plan_.node(index).width);
  }

  static void divide_by_pivots(const Front<T>& front, const Row* w, Row* result) {
    const Panel<T>& panel = front.panel;
    for (int k = 0; k < front.eliminated; ++k) {
      if (panel.begins_pair(k)) {
        const PairInverse inverse(panel.at(k, k), panel.subdiagonal[k], panel.at(k + 1, k + 1));
        std::ranges::copy(inverse.apply(w[k], w[k + 1]), result + k);
        ++k;
      } else {
        result[k] = w[k] / panel.at(k, k);
      }
    }
  }

  const Fronts<T>& factor_;
  const Plan& plan_;
  bool transposed_;
  Columns<double> b_;
  Columns<double> x_;
  int groups_;
  Row* vectors_;
};

template <class T, int N>
void substitute_in_lanes(ContextState& context, const Fronts<T>& fronts, const FrontSolve& solve) {
  Substitution<T, N> substitution(fronts, solve.side, solve.b, solve.x, solve.room);
  const auto forward = [&](int /*worker*/, Range task) {
    for (int index = task.begin; index < task.end; ++index) substitution.forward(index);
  };
  const auto backward = [&](Range task) {
    for (int index = task.end - 1; index >= task.begin; --index) substitution.backward(index);
  };
  if (solve.schedule == nullptr || solve.schedule->tasks().size() == 1) {
    forward(0, solve.nodes);
    backward(solve.nodes);
  } else {
    solve.schedule->upward(context, forward);
    solve.schedule->downward(context, backward);
  }
}

}  // namespace

/// Within a task, a front's vector follows its parent's and its earlier siblings'. So the same few cache lines serve
/// one subtree after another.
template <class T>
void lay_out_solves(Fronts<T>& factor) {
  const Plan& plan = factor.plan;
  std::int64_t& rows = factor.rows_in_solve = 0;
  for (Front<T>& front : factor.fronts) front.first_step = std::exchange(rows, rows + front.eliminated);
  const auto end_of = [&](int index) {
    const Front<T>& front = factor.fronts[index];
    const bool has_pivoted = !front.panel.row_order.empty() || !front.panel.column_order.empty();
    return front.first_in_solve + front.panel.height() + (has_pivoted ? front.panel.width : 0);
  };
  // The blocks of a block triangular matrix are solved with other tasks.
  const bool shares = plan.symbolic().block_count() == 1;
  for (const Range task : plan.schedule().tasks()) {
    for (int index = task.end - 1; index >= task.begin; --index) {
      const int parent = plan.node(index).parent;
      if (!shares || parent < 0 || parent >= task.end) factor.fronts[index].first_in_solve = rows;
      std::int64_t next = end_of(index);
      for (const int child : plan.children(index)) {
        if (!shares || child < task.begin) continue;
        factor.fronts[child].first_in_solve = next;
        next = end_of(child);
      }
      rows = std::max(rows, next);
    }
  }
}

template <class T>
void solve_fronts(ContextState& context, const Fronts<T>& fronts, const FrontSolve& solve) {
  if (solve.x.count < least_for_blocks) return substitute_in_lanes<T, 1>(context, fronts, solve);
  substitute_in_lanes<T, block_lanes>(context, fronts, solve);
}

template void lay_out_solves(Fronts<float>&);
template void lay_out_solves(Fronts<double>&);
template void solve_fronts(ContextState&, const Fronts<float>&, const FrontSolve&);
template void solve_fronts(ContextState&, const Fronts<double>&, const FrontSolve&);

}  // namespace lacuna::detail
