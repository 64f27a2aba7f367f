// Between the caller's vectors and those of the algorithms that work on the host in `double`.
#pragma once

#include <functional>

#include "core/platform/floating_point.hpp"
#include "solvers/direct/factor.hpp"
#include "sparse/array_columns.hpp"

namespace lacuna::detail {

/// Writes the image of each column of its first argument to its second.
using HostMap = std::function<void(Columns<const double>, Columns<double>)>;

/// Throws NumericalError if a result does not fit T.
template <class T>
void map_in_double(ContextState& context, const HostMap& map, Columns<const T> in, Columns<T> out) {
  if constexpr (std::same_as<T, double>) {
    map(in, out);
  } else {
    Buffer<double> wide(context.memory(), (in.rows + out.rows) * in.count, "a solve");
    const Columns<double> wide_in{wide.data(), in.rows, in.count};
    const Columns<double> wide_out{wide_in[in.count], out.rows, in.count};
    for (std::int64_t k = 0; k < in.count; ++k) std::copy_n(in[k], in.rows, wide_in[k]);
    map({wide_in.data, in.rows, in.count}, wide_out);
    for (std::int64_t k = 0; k < in.count; ++k) {
      double most = 0;
      for (std::int64_t i = 0; i < out.rows; ++i) most = std::max(most, std::abs(wide_out[k][i]));
      require_in_range_of_float(most);
      std::copy_n(wide_out[k], out.rows, out[k]);
    }
  }
}

/// The same map between arrays of any device. It takes vectors of `input_rows` numbers, and gives `rows`.
template <class T>
auto on_arrays(const std::shared_ptr<ContextState>& context, int input_rows, int rows, HostMap map) {
  return [context, input_rows, rows, map = std::move(map)](const ArrayHandle& array) {
    const DefaultFloatingPoint mode;
    return ArrayMapping<T>(context, array, input_rows, rows).on_host([&](Columns<const T> in, Columns<T> out) {
      map_in_double(*context, map, in, out);
    });
  };
}

}  // namespace lacuna::detail
