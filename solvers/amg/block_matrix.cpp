#include "solvers/amg/block_matrix.hpp"

#include "core/platform/processor.hpp"
#include "solvers/factored/host_factor.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail::amg {
namespace {

/// A block's column goes through the lanes four numbers at a time. Lanes beyond its end are computed and dropped.
void multiply_blocks(auto height, auto width, const BlockMatrix<float>& a, std::int64_t begin, std::int64_t end,
                     const double* x, double* y) {
  constexpr int lanes = 4;
  using Lanes = double __attribute__((vector_size(lanes * sizeof(double))));
  const std::int64_t* offsets = a.pattern->offsets();
  const int* indices = a.pattern->indices();
  const float* values = a.blocks[0];
  for (std::int64_t row = begin; row < end; ++row) {
    for (int top = 0; top < height; top += lanes) {
      Lanes sum{};
      for (std::int64_t slot = offsets[row]; slot < offsets[row + 1]; ++slot) {
        const float* column = values + slot * height * width + top;
        const double* part = x + std::int64_t{indices[slot]} * width;
        Lanes term = Lanes{column[0], column[1], column[2], column[3]} * part[0];
        for (int j = 1; j < width; ++j) {
          column += height;
          term += Lanes{column[0], column[1], column[2], column[3]} * part[j];
        }
        sum += term;
      }
      for (int i = 0; i < lanes && top + i < height; ++i) y[row * height + top + i] = sum[i];
    }
  }
}

void multiply_numbers(const BlockMatrix<float>& a, std::int64_t begin, std::int64_t end, const double* x, double* y) {
  const std::int64_t* offsets = a.pattern->offsets();
  const auto term = [x, indices = a.pattern->indices(), values = a.blocks[0]](std::int64_t slot) {
    return values[slot] * x[indices[slot]];
  };
  for (std::int64_t row = begin; row < end; ++row) {
    double sum = 0;
    std::int64_t slot = offsets[row];
    for (; slot + 1 < offsets[row + 1]; slot += 2) sum += term(slot) + term(slot + 1);
    y[row] = slot < offsets[row + 1] ? sum + term(slot) : sum;
  }
}

}  // namespace

template <class T>
BlockMatrix<T> transposed(ContextState& context, const BlockMatrix<T>& a) {
  const int height = a.blocks.height();
  const int width = a.blocks.width();
  BlockMatrix<T> result{transpose(context, *a.pattern), {context, a.pattern->size(), width, height}};
  for_each_row(context, *result.pattern, [&](int row) {
    for (const std::int64_t slot : result.pattern->slots(row)) {
      const std::int64_t source = a.pattern->find(result.pattern->indices()[slot], row);
      transpose_block(height, width, a.blocks[source], result.blocks[slot]);
    }
  });
  return result;
}

BlockMatrix<float> rounded(ContextState& context, const BlockMatrix<double>& a) {
  // Subnormal numbers are slow, and mean nothing beside a diagonal of ones.
  const auto round = [](double value) { return std::abs(value) < 0x1p-100 ? 0.0F : static_cast<float>(value); };
  BlockMatrix<float> result{a.pattern, {context, a.pattern->size(), a.blocks.height(), a.blocks.width()}};
  context.parallel_for(a.size(), vector_grain, [&](std::int64_t begin, std::int64_t end) {
    std::transform(a.blocks[0] + begin, a.blocks[0] + end, result.blocks[0] + begin, round);
  });
  return result;
}

Csr<double> to_csr(const std::shared_ptr<ContextState>& context, const BlockMatrix<double>& a) {
  const int size = a.blocks.height();
  return make_csr(context, to_int(a.rows()), to_int(a.rows()), [&](int row, const auto& visit) {
    for (const std::int64_t slot : a.pattern->slots(row / size)) {
      for (int j = 0; j < size; ++j)
        visit(a.pattern->indices()[slot] * size + j, a.blocks[slot][row % size + j * size]);
    }
  });
}

void multiply_block_rows(const BlockMatrix<float>& a, std::int64_t begin, std::int64_t end, const double* x,
                         double* y) {
  const int height = a.blocks.height();
  const int width = a.blocks.width();
  if (a.blocks.area() == 1) return multiply_numbers(a, begin, end, x, y);
  with_block_sizes(std::min(height, width), std::max(height, width), [&](auto fewer, auto more) {
    if (height <= width) return run_widely([&] { multiply_blocks(fewer, more, a, begin, end, x, y); });
    run_widely([&] { multiply_blocks(more, fewer, a, begin, end, x, y); });
  });
}

template BlockMatrix<float> transposed(ContextState&, const BlockMatrix<float>&);
template BlockMatrix<double> transposed(ContextState&, const BlockMatrix<double>&);

}  // namespace lacuna::detail::amg
