#include "codegen/passes/lower_array.hpp"

namespace lacuna::detail::passes {
namespace {

Expression extent(TaskBuilder& code, int resource, int axis) {
  return code.input({Input::Kind::extent, resource, axis}, Type::i32);
}

Expression checked_in_range(TaskBuilder& code, int resource, const Point& index) {
  Expression inside = code.always();
  for (int axis = 0; axis < std::ssize(index); ++axis)
    inside = inside & index[axis].below(extent(code, resource, axis));
  code.check_in_range(inside, resource, index);
  return inside;
}

/// The last axis is applied on its own, so that an index which counts up with the lanes still shows as a row.
Expression address_of(TaskBuilder& code, int array, const Point& index) {
  const Expression data = code.input({Input::Kind::data, array});
  if (index.empty()) return data;
  Expression row = code.constant(Type::i64, 0);
  for (int axis = 0; axis + 1 < std::ssize(index); ++axis) {
    row = (row + index[axis].as(Type::i64)) * extent(code, array, axis + 1).as(Type::i64);
  }
  const int bytes = code.resources[array].element.bytes();
  return data.element(row, bytes).element(index.back(), bytes);
}

}  // namespace

Values lower_array_access(TaskBuilder& code, const ir::Instruction& access, const Point& index,
                          const Values& components) {
  const int array = access.attributes.resource;
  const ElementType element = code.resources[array].element;
  const Expression inside = checked_in_range(code, array, index);
  const Expression first = address_of(code, array, index);
  Values loaded;
  for (int component = 0; component < element.components; ++component) {
    const Expression address = first.plus_bytes(component * size_of(element.scalar));
    if (access.op == Op::load) {
      loaded.push_back(code.read(ir::to_type(element.scalar), address, inside));
    } else {
      code.modify(access, address, inside, components[component]);
    }
  }
  return loaded;
}

void lower_append(TaskBuilder& code, int log, const Point& position, const Values& components) {
  const Expression cursor = code.cursor(log);
  const auto cursor_field = [&](std::size_t offset) {
    return code.read(Type::address, cursor.plus_bytes(static_cast<std::int64_t>(offset)), code.always());
  };
  const auto write_entry = [&](const Values& parts) {
    Expression address = cursor_field(offsetof(EntryWriter::Cursor, next));
    for (const Value part : parts) {
      code.write(address, code.always(), part);
      address = address.plus_bytes(size_of(code.builder.type(part)));
    }
    code.write(cursor.plus_bytes(offsetof(EntryWriter::Cursor, next)), code.always(), address);
  };
  const auto append_one = [&](const Values& parts) {
    const Expression full = cursor_field(offsetof(EntryWriter::Cursor, next))
                                .apply(Op::equal, cursor_field(offsetof(EntryWriter::Cursor, end)));
    const auto grow = [&] { return code.call(RuntimeFunction::grow_entries, Type::boolean, {cursor}); };
    code.builder.when(code.only_if(full, grow, code.always()), [&] { write_entry(parts); });
    return Values{};
  };
  code.builder.when(checked_in_range(code, log, position), [&] {
    code.with_region(Op::each_lane, ir::joined({position[0], position[1]}, components), append_one);
  });
}

}  // namespace lacuna::detail::passes
