#include "solvers/direct/native/block_coupling.hpp"

namespace lacuna::detail {

BlockCoupling::BlockCoupling(const Plan& plan, ContextState& context) : symbolic_(plan.symbolic()) {
  constexpr int least_for_tasks = 2000;
  std::vector<int> block_ends(symbolic_.size());
  for (int index = 0, node = 0; index < symbolic_.block_count(); ++index) {
    const Range positions = symbolic_.block(index);
    std::fill_n(&block_ends[positions.begin], positions.size(), positions.end);
    Block& block = blocks_.emplace_back(Block{{node, node}});
    while (node < plan.size() && plan.node(node).first < positions.end) block.nodes.end = ++node;
    if (positions.size() >= least_for_tasks) {
      block.schedule = std::make_unique<Schedule>(symbolic_.supernodes.nodes, block.nodes, context.threads());
    }
  }
  const auto outside = make_pattern(context, symbolic_.size(), symbolic_.size(), [&](int position, const auto& emit) {
    for (const int column : symbolic_.pattern->row(symbolic_.rows.original[position])) {
      if (symbolic_.columns.position[column] >= block_ends[position]) emit(column);
    }
  });
  entries_ = Csr<double>::allocate(context.shared_from_this(), outside, 1);
}

void BlockCoupling::load(const ScaledMatrix& matrix) {
  const Pattern& outside = *entries_.pattern;
  for_each_row(*entries_.context, outside, [&](int position) {
    std::int64_t next = outside.offsets()[position];
    const std::int64_t end = outside.offsets()[position + 1];
    if (next == end) return;
    matrix.for_each_in_row(symbolic_.rows.original[position], [&](int column, double value) {
      if (next < end && outside.indices()[next] == column) entries_.values[next++] = value;
    });
  });
}

/// Calls `visit(row, column, value)` for the entries to the right of a diagonal block.
template <class Visit>
void BlockCoupling::for_each_entry(int block, const Visit& visit) const {
  const Pattern& outside = *entries_.pattern;
  for (int position = symbolic_.block(block).begin; position < symbolic_.block(block).end; ++position) {
    const int row = symbolic_.rows.original[position];
    for (const std::int64_t slot : outside.slots(position)) visit(row, outside.indices()[slot], entries_.values[slot]);
  }
}

void BlockCoupling::substitute(FrontSolve solve, const std::function<void(const FrontSolve&)>& solve_block) const {
  const bool is_plain = solve.side == Side::plain;
  const int count = symbolic_.block_count();
  for (int step = 0; step < count; ++step) {
    const int block = is_plain ? count - 1 - step : step;
    for (std::int64_t k = 0; is_plain && k < solve.x.count; ++k) {
      for_each_entry(block, [b = solve.b[k], x = solve.x[k]](int i, int j, double value) { b[i] -= value * x[j]; });
    }
    solve.nodes = blocks_[block].nodes;
    solve.schedule = blocks_[block].schedule.get();
    solve_block(solve);
    for (std::int64_t k = 0; !is_plain && k < solve.x.count; ++k) {
      for_each_entry(block, [b = solve.b[k], x = solve.x[k]](int i, int j, double value) { b[j] -= value * x[i]; });
    }
  }
}

}  // namespace lacuna::detail
