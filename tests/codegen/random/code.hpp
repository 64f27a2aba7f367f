#pragma once

#include <deque>
#include <functional>
#include <vector>

#include <lacuna/runtime/trace/control.hpp>

#include "tests/codegen/random/chooser.hpp"

namespace lacuna::testing {

/// Traces random statements that cannot fault or loop for ever, and whose every result is exactly specified.
class RandomCode {
 public:
  /// The ways in which the code may reach memory. Each is given this object, to make the operands that it needs.
  struct Memory {
    std::vector<std::function<Int(RandomCode&)>> integer_reads;
    std::vector<std::function<Float(RandomCode&)>> real_reads;
    std::vector<std::function<void(RandomCode&)>> effects;
  };

  RandomCode(Chooser& choose, Memory memory) : choose_(choose), memory_(std::move(memory)) {}

  void statements(int most);
  Int integer();
  Float real();
  Bool condition();

  /// An integer from 0 up to but not including `end`.
  Int below(const Int& end);

 private:
  void statement();
  Int integer_leaf();
  Float real_leaf();
  Bool comparison();
  Int integer_operation(const Int& a, const Int& b);
  Float real_operation(const Float& a, const Float& b);
  [[nodiscard]] bool wants_leaf() { return choose_.below(expression_depth_ >= 3 ? 1 : 3) == 0; }

  Chooser& choose_;
  Memory memory_;
  std::array<Int, 3> integers_{1, -7, 100};
  std::array<Float, 3> reals_{0.5f, -3.0f, 0.0f};
  std::deque<Int> counters_;
  int expression_depth_ = 0;
  int statement_depth_ = 0;
  int loop_depth_ = 0;
};

}  // namespace lacuna::testing
