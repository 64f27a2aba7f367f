#include "codegen/lower/lower_log.hpp"

#include "codegen/lower/lower_array.hpp"
#include "core/entry_layout.hpp"

namespace lacuna::detail::passes {
namespace {

/// Writes the parts one after another as an entry of a log, for one lane.
void write_entry(TaskBuilder& code, int log, const Values& parts, int entry_bytes) {
  code.add_entry(log, entry_bytes, [&](Expression entry) {
    int offset = 0;
    for (const Value part : parts) {
      code.write(entry.plus_bytes(offset), code.always(), part);
      offset += size_of(code.builder.type(part));
    }
  });
}

void for_each_lane(TaskBuilder& code, const Values& values, const std::function<void(const Values&)>& body) {
  code.with_region(Op::each_lane, values, [&](const Values& lane) {
    body(lane);
    return Values{};
  });
}

void write_request(TaskBuilder& code, int removal, int resource, std::span<const Value> payload) {
  const Values header{code.constant(Type::i32, removal), code.constant(Type::i32, resource)};
  write_entry(code, Request::log, ir::joined(header, payload), sizeof(Request));
}

}  // namespace

void lower_append(TaskBuilder& code, int log, const Point& position, const Values& components) {
  const int entry_bytes = entry_bytes_for(code.signature[log].element);
  code.builder.when(checked_in_range(code, log, position), [&] {
    for_each_lane(code, ir::joined({position[0], position[1]}, components),
                  [&](const Values& parts) { write_entry(code, log, parts, entry_bytes); });
  });
}

void request_removal(TaskBuilder& code, const ir::Instruction& deactivate, const Point& cell) {
  const ir::Attributes& attributes = deactivate.attributes;
  if (const auto log = code.log_of_removals(attributes.resource, static_cast<Removal>(attributes.immediate))) {
    Values parts(cell.begin(), cell.end());
    parts.resize(max_axes, code.constant(Type::i32, 0));
    return write_entry(code, *log, parts, sizeof(Cell));
  }
  for_each_lane(code, {cell.begin(), cell.end()}, [&](const Values& coordinates) {
    write_request(code, static_cast<int>(attributes.immediate), attributes.resource, coordinates);
  });
}

void request_print(TaskBuilder& code, int message, const Values& values) {
  for_each_lane(code, values, [&](const Values& lane) {
    if (lane.empty()) write_request(code, Request::print, message, {});
    for (const Value& value : lane) write_request(code, Request::print, message, {&value, 1});
  });
}

}  // namespace lacuna::detail::passes
