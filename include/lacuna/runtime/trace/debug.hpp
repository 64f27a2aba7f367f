// Looking inside a running kernel.
#pragma once

#include <string_view>
#include <vector>

#include <lacuna/runtime/trace/matrix.hpp>

namespace lacuna {

namespace detail {

template <Operand A>
PrintedValue add_printed(std::vector<Variable>& components, const A& value) {
  components.push_back(variable_as<ValueType<A>>(value));
  return {{scalar_type_of<ValueType<A>>()}, false};
}

template <class Derived>
PrintedValue add_printed(std::vector<Variable>& components, const Eigen::MatrixBase<Derived>& matrix) {
  const auto& values = matrix.eval();
  for (int row = 0; row < values.rows(); ++row) {
    for (int column = 0; column < values.cols(); ++column) add_printed(components, values(row, column));
  }
  return {{scalar_type_of<ValueType<typename Derived::Scalar>>(), static_cast<int>(values.size())}, true};
}

}  // namespace detail

/// Prints one line each time it runs, to ContextOptions::print. The format is that of std::format; a vector or a matrix
/// prints as a list, row by row. Lines appear when their loop ends, in an order that does not depend on the threads.
/// Throws UsageError, while tracing, if the format does not suit the values.
template <class... Values>
void print(std::string_view format, const Values&... values) {
  std::vector<detail::Variable> components;
  const std::array<detail::PrintedValue, sizeof...(Values)> printed{detail::add_printed(components, values)...};
  detail::record_print(format, printed, components);
}

/// Makes the launch throw a KernelError with this message if the condition fails, in release builds too. As with any
/// fault, the kernel goes on to its end.
inline void assert_(const Bool& condition, std::string_view message,
                    std::source_location where = std::source_location::current()) {
  detail::record_assert(detail::variable_as<bool>(condition), message, where);
}

}  // namespace lacuna
