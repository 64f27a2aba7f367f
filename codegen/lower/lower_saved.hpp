#pragma once

#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

/// Lowers a `save` or a `restore`, of a task whose `saved_columns` is set.
///
/// An entry of the table has one half for 8-byte values and one for the rest, so that lanes which are in the same row
/// make one vector access, and those in different rows cannot overlap.
inline Values lower_saved(TaskBuilder& code, const ir::Instruction& instruction, const Values& operands, Type type) {
  const auto [workers, worker] = code.workers();
  const Type stored = size_of(type) < 4 ? Type::i32 : type;
  const Expression entry = code(operands[0]) * code.task.saved_columns + instruction.attributes.immediate;
  const Expression address = code.input({Input::Kind::saved_table})
                                 .element(workers, size_of(stored) == 8 ? 0 : Task::saved_bytes / 2)
                                 .element(entry * workers, Task::saved_bytes)
                                 .element(worker, size_of(stored));
  if (instruction.op == Op::restore) return {code.read(stored, address, code.always()).as(type)};
  code.write(address, code.always(), code(operands[1]).as(stored));
  return {};
}

}  // namespace lacuna::detail::passes
