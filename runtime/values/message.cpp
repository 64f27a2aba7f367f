#include "runtime/values/message.hpp"

#include <fmt/args.h>
#include <fmt/ranges.h>

#include <cstdio>

#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"

namespace lacuna::detail {
namespace {

using Arguments = fmt::dynamic_format_arg_store<fmt::format_context>;

template <class T>
void add_argument(Arguments& arguments, const PrintedValue& value, std::span<const Word> words) {
  const Type type = to_type(value.type.scalar);
  std::vector<T> numbers;
  for (const Word word : words.first(value.type.components)) {
    numbers.push_back(is_float(type) ? static_cast<T>(float_value(type, word)) : static_cast<T>(normalize(type, word)));
  }
  if (value.is_matrix) {
    arguments.push_back(numbers);
  } else {
    arguments.push_back(T{numbers[0]});
  }
}

auto adder_for(Type type) {
  if (type == Type::boolean) return add_argument<bool>;
  if (is_float(type)) return type == Type::f32 ? add_argument<float> : add_argument<double>;
  return is_signed(type) ? add_argument<std::int64_t> : add_argument<std::uint64_t>;
}

}  // namespace

std::size_t Message::components() const {
  std::size_t count = 0;
  for (const PrintedValue& value : values) count += value.type.components;
  return count;
}

std::string Message::format(std::span<const Word> words) const {
  const DefaultFloatingPoint mode;
  Arguments arguments;
  for (const PrintedValue& value : values) {
    adder_for(to_type(value.type.scalar))(arguments, value, words);
    words = words.subspan(value.type.components);
  }
  try {
    return fmt::vformat(text, arguments);
  } catch (const fmt::format_error& error) {
    fail("cannot print {} values with the format {:?}: {}", values.size(), text, error.what());
  }
}

void Message::print(std::span<const Word> words) const {
  const std::string line = format(words);
  if (options->print) return call_host(options->print, line);
  std::puts(line.c_str());
}

}  // namespace lacuna::detail
