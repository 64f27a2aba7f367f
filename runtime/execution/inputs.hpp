// What the executors of both devices need to know of a launch.
#pragma once

#include "runtime/module/module.hpp"
#include "runtime/trace/arguments.hpp"

namespace lacuna::detail {

inline Word address_word(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

/// An input that comes straight from the arguments: a constant, a number, or a property of an array or a matrix
/// builder.
Word traced_input(const Arguments& arguments, const Input& input);

inline constexpr std::string_view saved_table_purpose = "running a loop backward";

/// The size of the table for `save` and `restore`, for one lane or GPU thread.
inline std::int64_t saved_bytes(const Task& task, const Arguments& arguments) {
  return saturating_product(arguments.saved_rows(), task.saved_columns * Task::saved_bytes);
}

/// `supply` gives the bounds of the range task. Throws UsageError if there are too many iterations.
std::int64_t count_iterations(const Task& task, const Arguments& arguments,
                              const std::function<Word(const Input&)>& supply);

}  // namespace lacuna::detail
