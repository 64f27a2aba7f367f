#include "codegen/lower/lower_array.hpp"

namespace lacuna::detail::passes {
namespace {

Expression extent(TaskBuilder& code, int resource, int axis) {
  return code.input({Input::Kind::extent, resource, axis}, Type::i32);
}

Expression stepped_address_of(TaskBuilder& code, int array, const Point& index) {
  const ResourceType& type = code.signature[array];
  const bool has_rows = type.stride == packed_rows;
  Expression place = code.constant(Type::i64, 0);
  for (int axis = 0; axis < std::ssize(index) - (has_rows ? 1 : 0); ++axis) {
    place = place + index[axis].as(Type::i64) * code.input({Input::Kind::step, array, axis}, Type::i64);
  }
  const Expression address = code.input({Input::Kind::data, array}).element(place, 1);
  return has_rows ? address.element(index.back(), type.element_bytes) : address;
}

/// The last axis is applied on its own, so that an index which counts up with the lanes still shows as a row.
Expression address_of(TaskBuilder& code, int array, const Point& index, int component) {
  const ResourceType& resource = code.signature[array];
  const int bytes = size_of(resource.element.scalar);
  const int offset = resource.member_offset + component * bytes;
  if (resource.stride < 0) return stepped_address_of(code, array, index).plus_bytes(offset);
  const bool separate = resource.stride == 0;
  const std::int64_t stride = separate ? bytes : resource.stride;

  Expression address = code.input({Input::Kind::data, array});
  if (separate) address = address.element(code.input({Input::Kind::capacity, array}, Type::i64), offset);
  Expression row = code.constant(Type::i64, 0);
  for (int axis = 0; axis + 1 < std::ssize(index); ++axis) {
    row = (row + index[axis].as(Type::i64)) * extent(code, array, axis + 1).as(Type::i64);
  }
  if (!index.empty()) address = address.element(row, stride).element(index.back(), stride);
  return separate ? address : address.plus_bytes(offset);
}

Expression is_in_range(TaskBuilder& code, int resource, const Point& index) {
  Expression inside = code.always();
  for (int axis = 0; axis < std::ssize(index); ++axis)
    inside = inside & index[axis].below(extent(code, resource, axis));
  return inside;
}

}  // namespace

Expression checked_in_range(TaskBuilder& code, int resource, const Point& index) {
  const Expression inside = is_in_range(code, resource, index);
  code.check(FaultKind::out_of_range, inside, resource, index);
  return inside;
}

Values lower_array_access(TaskBuilder& code, const ir::Instruction& access, const Point& index,
                          const Values& components) {
  const int array = access.attributes.resource;
  const ElementType element = code.signature[array].element;
  const Expression inside = (access.attributes.passive ? is_in_range : checked_in_range)(code, array, index);
  Values loaded;
  for (int component = 0; component < element.components; ++component) {
    const Expression address = address_of(code, array, index, component);
    if (access.op == Op::load) {
      loaded.push_back(code.read(to_type(element.scalar), address, inside));
    } else if (access.op == Op::fetch) {
      loaded = code.fetch(access, address, inside, components);
    } else {
      code.modify(access, component, address, inside, components[component]);
    }
  }
  return loaded;
}

}  // namespace lacuna::detail::passes
