// P^T A P, a row at a time. A row of P^T A is small enough to stay in the cache, so neither that product nor A P is
// ever stored. Only the lower triangle is computed, which halves the work and makes the result exactly symmetric.
#include <tbb/enumerable_thread_specific.h>

#include "core/platform/processor.hpp"
#include "solvers/amg/coarsening.hpp"
#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail::amg {
namespace {

/// A set of indices that are numbered in the order of their arrival.
class IndexSet {
 public:
  IndexSet(const ContextState& context, int size) : places_(context.memory(), size, purpose, Contents::zeros) {}

  int insert(int index) {
    if (places_[index] == 0) {
      members_.push_back(index);
      places_[index] = static_cast<int>(members_.size());
    }
    return places_[index] - 1;
  }

  void clear() {
    for (const int index : members_) places_[index] = 0;
    members_.clear();
  }

  [[nodiscard]] const std::vector<int>& members() const { return members_; }

 private:
  Buffer<int> places_;  // counted from 1
  std::vector<int> members_;
};

class RowProduct {
 public:
  RowProduct(const ContextState& context, const BlockMatrix<double>& a, const BlockMatrix<double>& p,
             const Pattern& restriction)
      : a_(a), p_(p), restriction_(restriction), nodes_(context, a.nodes()), columns_(context, restriction.rows()) {}

  /// The columns of a row up to its diagonal, in no order.
  const std::vector<int>& list_columns(int row) {
    nodes_.clear();
    columns_.clear();
    for (const int node : restriction_.row(row)) {
      for (const int other : a_.pattern->row(node)) nodes_.insert(other);
    }
    columns_.insert(row);
    for (const int node : nodes_.members()) {
      for (const int column : p_.pattern->row(node)) {
        if (column > row) break;
        columns_.insert(column);
      }
    }
    return columns_.members();
  }

  /// Adds the row to `blocks`, which has one for each of `columns`.
  void add_row(auto size, auto count, int row, std::span<const int> columns, double* blocks) {
    restrict_row(size, count, row);
    columns_.clear();
    for (const int column : columns) columns_.insert(column);
    const double* left = restricted_.data();
    for (const int node : nodes_.members()) {
      for (const std::int64_t slot : p_.pattern->slots(node)) {
        const int column = p_.pattern->indices()[slot];
        if (column > row) break;
        add_product(count, size, count, left, p_.blocks[slot], blocks + columns_.insert(column) * count * count);
      }
      left += count * size;
    }
  }

 private:
  /// Finds a row of P^T A, with a block for each of `nodes_`.
  void restrict_row(auto size, auto count, int row) {
    nodes_.clear();
    for (const int node : restriction_.row(row)) {
      for (const int other : a_.pattern->row(node)) nodes_.insert(other);
    }
    restricted_.assign(nodes_.members().size() * count * size, 0);
    for (const int node : restriction_.row(row)) {
      Block left;
      transpose_block(size, count, p_.blocks[p_.pattern->find(node, row)], left.data());
      for (const std::int64_t slot : a_.pattern->slots(node)) {
        double* sum = &restricted_[nodes_.insert(a_.pattern->indices()[slot]) * count * size];
        add_product(count, size, size, left.data(), a_.blocks[slot], sum);
      }
    }
  }

  const BlockMatrix<double>& a_;
  const BlockMatrix<double>& p_;
  const Pattern& restriction_;
  IndexSet nodes_;
  IndexSet columns_;
  std::vector<double> restricted_;
};

std::shared_ptr<Pattern> mirrored(ContextState& context, const std::vector<std::vector<int>>& lower_rows) {
  const auto size = static_cast<int>(lower_rows.size());
  const auto list_lower = [&](int row, const auto& emit) { std::ranges::for_each(lower_rows[row], emit); };
  const std::shared_ptr<Pattern> upper = transpose(context, *make_pattern(context, size, size, list_lower));
  return make_pattern(context, size, size, [&](int row, const auto& emit) {
    list_lower(row, emit);
    std::ranges::for_each(upper->row(row).subspan(1), emit);
  });
}

void copy_lower_to_upper(ContextState& context, BlockMatrix<double>& a) {
  const int size = a.blocks.height();
  for_each_row(context, *a.pattern, [&](int row) {
    for (const std::int64_t slot : a.pattern->slots(row)) {
      const int column = a.pattern->indices()[slot];
      if (column > row) transpose_block<double>(size, size, a.blocks[a.pattern->find(column, row)], a.blocks[slot]);
    }
  });
}

}  // namespace

BlockMatrix<double> galerkin_product(ContextState& context, const BlockMatrix<double>& a,
                                     const BlockMatrix<double>& p) {
  const std::shared_ptr<Pattern> restriction = transpose(context, *p.pattern);
  tbb::enumerable_thread_specific<RowProduct> products([&] { return RowProduct(context, a, p, *restriction); });
  const auto for_each_coarse_row = [&](const auto& body) {
    constexpr int grain = 16;
    context.parallel_for(restriction->rows(), grain, [&](std::int64_t begin, std::int64_t end) {
      RowProduct& product = products.local();
      for (auto row = static_cast<int>(begin); row < end; ++row) body(product, row);
    });
  };

  std::vector<std::vector<int>> lower_rows(restriction->rows());
  for_each_coarse_row([&](RowProduct& product, int row) {
    lower_rows[row] = product.list_columns(row);
    std::ranges::sort(lower_rows[row]);
  });
  const std::shared_ptr<Pattern> pattern = mirrored(context, lower_rows);
  BlockMatrix<double> coarse{pattern, {context, pattern->size(), p.blocks.width(), p.blocks.width(), Contents::zeros}};
  with_block_sizes(p.blocks.height(), p.blocks.width(), [&](auto size, auto count) {
    for_each_coarse_row([&](RowProduct& product, int row) {
      run_widely([&] { product.add_row(size, count, row, lower_rows[row], coarse.blocks[pattern->offsets()[row]]); });
    });
  });
  copy_lower_to_upper(context, coarse);
  return coarse;
}

}  // namespace lacuna::detail::amg
