#pragma once

#include "codegen/passes/variable_table.hpp"
#include "runtime/module/compiler.hpp"

namespace lacuna::detail::passes {

/// The part of `promote` that handles straight code: the records that neither open nor close a region.
class StepPromoter {
 public:
  StepPromoter(const Constants& constants, const Signature& signature, ir::Builder& builder, VariableTable& variables)
      : constants_(constants), signature_(signature), builder_(builder), variables_(variables) {}

  void promote(const Record& record, VariableTable::Variables operands);

 private:
  /// A place that a load found, for the stores that refer to it.
  struct Site {
    int resource;
    ir::Values coordinates;
  };

  ir::Value number(Type type, int index);
  void load(int resource, const ir::Values& coordinates);
  void write(const Record& record, ir::Values terms);
  void effect(const ir::Instruction& instruction);
  void convert(Type type, ir::Value operand);
  [[nodiscard]] std::vector<Type> result_types(const ir::Instruction& effect) const;

  const Constants& constants_;
  const Signature& signature_;
  ir::Builder& builder_;
  VariableTable& variables_;
  std::map<std::size_t, Site> sites_;
  int next_number_ = 0;
};

}  // namespace lacuna::detail::passes
