// Arrays as the dense operands of products and solves.
#pragma once

#include <lacuna/sparse/operands.hpp>

#include "core/gpu/buffer.hpp"
#include "sparse/array_form.hpp"

namespace lacuna::detail {

template <class T>
void transpose_dense(ContextState& context, const T* source, std::int64_t rows, std::int64_t columns, T* target) {
  constexpr std::int64_t tile = 64;
  context.parallel_for(divide_up(rows, tile) * divide_up(columns, tile), tile,
                       [=](std::int64_t begin, std::int64_t end) {
                         for (std::int64_t k = begin; k < end; ++k) {
                           const std::int64_t top = k / divide_up(columns, tile) * tile;
                           const std::int64_t left = k % divide_up(columns, tile) * tile;
                           for (std::int64_t i = top; i < std::min(top + tile, rows); ++i) {
                             for (std::int64_t j = left; j < std::min(left + tile, columns); ++j)
                               target[j * rows + i] = source[i * columns + j];
                           }
                         }
                       });
}

/// An array that stands for vectors, and a new array for their images under a map. In both arrays, the vectors are the
/// columns of a row-major matrix.
template <class T>
class ArrayMapping {
 public:
  /// For a map from `input_rows` numbers to `rows`. The caller has checked that `x` holds such vectors.
  ArrayMapping(const std::shared_ptr<ContextState>& context, const ArrayHandle& x, int input_rows, int rows)
      : ArrayMapping(context, x, input_rows, rows, ArrayForm::of_images(x, input_rows, rows)) {}

  ArrayMapping(const std::shared_ptr<ContextState>& context, const ArrayHandle& x, int input_rows, int rows,
               const ArrayForm& result)
      : context_(*context),
        input_(x.packed()),
        input_rows_(input_rows),
        rows_(rows),
        count_(vectors_in(x, input_rows).count) {
    require_same_context(*context, *x.get().context(), "a matrix and an array");
    const ArrayHandle output = result.allocate(context);
    if (count_numbers(x) != input_rows_ * count_ || count_numbers(output) != rows_ * count_)
      fail("{} does not hold the vectors of {} numbers that a matrix needs", x.get().describe(), input_rows);
    output_ = output.shared();
    if (input_.get().has_gradient()) output_->make_differentiable();
  }

  /// Calls `map(columns of x, columns of the result)` with the host's memory, and returns the result.
  template <class Map>
  ArrayHandle on_host(const Map& map) {
    if (!context_.gpu()) {
      map_rows(source(), target(), map);
    } else {
      Buffer<T> in(context_.memory(), input_rows_ * count_, purpose);
      Buffer<T> out(context_.memory(), rows_ * count_, purpose);
      input_.get().read(0, input_.size(), in.data());
      map_rows(in.data(), out.data(), map);
      output_->write(0, output_->size(), out.data(), output_->stride());
    }
    return ArrayHandle(output_);
  }

  /// Calls `map(column of x, column of the result)` for each column with the GPU's memory, and returns the result.
  template <class Map>
  ArrayHandle on_gpu(const Map& map) {
    if (count_ == 1) {
      map(source(), target());
      return ArrayHandle(output_);
    }
    const GpuBuffer<T> in(context_, input_rows_, purpose);
    const GpuBuffer<T> out(context_, rows_, purpose);
    for (std::int64_t k = 0; k < count_; ++k) {
      copy_column(context_, source() + k, count_, in.data(), 1, input_rows_);
      map(in.data(), out.data());
      copy_column(context_, out.data(), 1, target() + k, count_, rows_);
    }
    return ArrayHandle(output_);
  }

 private:
  static constexpr std::string_view purpose = "the columns of an array";

  [[nodiscard]] const T* source() const { return numbers_of<T>(input_); }
  [[nodiscard]] T* target() const { return reinterpret_cast<T*>(output_->mutable_data()); }

  template <class Map>
  void map_rows(const T* x, T* y, const Map& map) const {
    if (count_ == 1) return map(Columns<const T>{x, input_rows_}, Columns<T>{y, rows_});
    Buffer<T> in(context_.memory(), input_rows_ * count_, purpose);
    Buffer<T> out(context_.memory(), rows_ * count_, purpose);
    transpose_dense(context_, x, input_rows_, count_, in.data());
    map(Columns<const T>{in.data(), input_rows_, count_}, Columns<T>{out.data(), rows_, count_});
    transpose_dense(context_, out.data(), count_, rows_, y);
  }

  ContextState& context_;
  ArrayHandle input_;
  std::shared_ptr<ArrayState> output_;
  std::int64_t input_rows_;
  std::int64_t rows_;
  std::int64_t count_;
};

}  // namespace lacuna::detail
