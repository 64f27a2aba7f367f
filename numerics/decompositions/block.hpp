// A traced matrix whose size is known only while tracing, so that one instantiation serves every size.
#pragma once

#include <span>
#include <vector>

#include <lacuna/runtime/trace/derivatives.hpp>

namespace lacuna::detail::elimination {

/// Every copy of a Var lengthens the trace. So a Block only names the variables that hold its coefficients, and copying
/// it or setting a coefficient records nothing. Nothing may assign to those variables.
template <class T>
class Block {
 public:
  Block() = default;

  template <std::invocable<int, int> Coefficient>
  Block(int rows, int columns, const Coefficient& coefficient) : rows_(rows), columns_(columns) {
    variables_.reserve(rows * columns);
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < rows; ++row) variables_.push_back(variable_as<T>(coefficient(row, column)));
    }
  }

  Block(int rows, int columns, const Var<T>* coefficients)
      : Block(rows, columns, [&](int row, int column) -> auto& { return coefficients[column * rows + row]; }) {}

  explicit Block(const Var<T>& number) : Block(1, 1, &number) {}

  static Block identity(int size) {
    const Var<T> numbers[] = {T{0}, T{1}};
    return {size, size, [&](int row, int column) -> auto& { return numbers[row == column ? 1 : 0]; }};
  }

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] std::span<Variable> variables() { return variables_; }
  [[nodiscard]] Variables variables() const { return variables_; }

  Var<T> operator()(int row, int column = 0) const { return var_of<T>(variables_[column * rows_ + row]); }
  void set(int row, int column, const Var<T>& value) { variables_[column * rows_ + row] = variable_as<T>(value); }

  void store(Var<T>* coefficients) const {
    for (const Variable variable : variables_) *coefficients++ = var_of<T>(variable);
  }

  template <class Function>
  [[nodiscard]] Block map(const Function& function) const {
    return {rows_, columns_, [&](int row, int column) { return function((*this)(row, column)); }};
  }

  [[nodiscard]] Block transposed() const {
    return {columns_, rows_, [&](int row, int column) { return (*this)(column, row); }};
  }

  /// The same values, without their derivatives.
  [[nodiscard]] Block constant() const {
    return map([](const Var<T>& x) { return stop_gradient(x); });
  }

  /// `factors.asDiagonal() * *this`.
  [[nodiscard]] Block with_rows_times(const Block& factors) const {
    return {rows_, columns_, [&](int row, int column) { return factors(row) * (*this)(row, column); }};
  }

  Block operator-() const {
    return map([](const Var<T>& x) { return -x; });
  }

  Block operator*(const Var<T>& factor) const {
    return map([&](const Var<T>& x) { return x * factor; });
  }

  Block operator*(const Block& right) const {
    return {rows_, right.columns_, [&](int row, int column) {
              Var<T> sum = (*this)(row, 0) * right(0, column);
              for (int k = 1; k < columns_; ++k) sum = fma((*this)(row, k), right(k, column), sum);
              return sum;
            }};
  }

  /// Exchanges a row with `other`, which is that row or a later one. Each lane has its own `other`, so every later row
  /// takes part.
  void exchange_rows(int row, const Var<T>& other) {
    for (int later = row + 1; later < rows_; ++later) {
      const Bool is_other = other == static_cast<T>(later);
      for (int column = 0; column < columns_; ++column) {
        const Var<T> upper = (*this)(row, column);
        set(row, column, select(is_other, (*this)(later, column), upper));
        set(later, column, select(is_other, upper, (*this)(later, column)));
      }
    }
  }

 private:
  int rows_ = 0;
  int columns_ = 0;
  std::vector<Variable> variables_;
};

}  // namespace lacuna::detail::elimination
