#include "codegen/launch/fault_names.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace lacuna::detail {

FaultNames::FaultNames(const Trace& trace) : kernel_(trace.describe()) {
  for (int location = 0; location < std::ssize(trace.locations()); ++location)
    places_.push_back(trace.describe(location));
  const ir::Resources& resources = trace.resources();
  for (int index = 0; index < std::ssize(resources.list); ++index) {
    const ir::Resource& resource = resources[index];
    Subject& subject = subjects_.emplace_back(Subject{resources.describe(index), resource.axes});
    if (!resource.is_in_tree()) continue;
    const Structure& structure = resources.structure(index);
    subject.bounds = structure.describe_bounds(resource.node);
    const bool holds_lengths =
        resource.field >= 0 && std::ranges::count(structure.nodes, resource.field, &NodeInfo::lengths) > 0;
    if (holds_lengths) subject.capacity = resources.capacity(index);
  }
  for (const ir::Message& message : resources.messages) messages_.push_back(message.text);
}

void FaultNames::identify(const Trace& trace, std::string& key) {
  const auto add_text = [&](const std::string& text) { key.append(text.c_str(), text.size() + 1); };
  const auto add_bytes = [&](const auto& value) { key.append(reinterpret_cast<const char*>(&value), sizeof(value)); };
  add_text(trace.kernel());
  for (const std::source_location& location : trace.locations()) {
    add_bytes(location.file_name());
    add_bytes(location.line());
  }
  const ir::Resources& resources = trace.resources();
  for (int index = 0; index < std::ssize(resources.list); ++index) {
    if (resources[index].is_in_tree()) continue;
    if (resources[index].array) add_text(resources[index].array->name());
    for (const int extent : resources.extents(index)) add_bytes(extent);
  }
  for (const auto& tree : resources.trees) {
    for (const FieldInfo& field : tree->structure().fields) {
      add_text(field.name);
      add_text(field.member_name);
    }
  }
  for (const ir::Message& message : resources.messages) add_text(message.text);
}

void FaultNames::throw_for(const ir::Fault& fault) const {
  const std::string& where = fault.location < 0 ? kernel_ : places_[fault.location];
  switch (fault.kind) {
    case ir::FaultKind::division_by_zero: fail<KernelError>("{}: an integer was divided by zero", where);
    case ir::FaultKind::bad_conversion:
      fail<KernelError>("{}: a number that is NaN, infinite or too large was converted to an integer", where);
    case ir::FaultKind::assertion:
      fail<KernelError>("{}: an assertion failed at {}", kernel_, messages_[fault.resource]);
    case ir::FaultKind::too_many_iterations: fail("{}: a parallel_for has more than 2^61 iterations", kernel_);
    case ir::FaultKind::no_derivative:
      fail<KernelError>(
          "{}: at repeated singular values or eigenvalues, the vectors have no derivative of their own; use them in "
          "the "
          "kernel that finds them, and only for first derivatives, or use polar",
          where);
    case ir::FaultKind::wrong_proof:
      fail<InternalError>("{}: the compiler left out a check that is needed at ({}); please report this", where,
                          fmt::join(fault.coordinates, ", "));
    case ir::FaultKind::race:
    case ir::FaultKind::wrapped_index:
    case ir::FaultKind::list_full:
    case ir::FaultKind::out_of_range: break;
    case ir::FaultKind::exception:
      if (!fault.exception) fail<MemoryError>("{}: a tree ran out of blocks", where);
      try {
        std::rethrow_exception(fault.exception);
      } catch (const MemoryError& error) {
        fail<MemoryError>("{}: {}", where, error.what());
      }
  }
  const Subject& subject = subjects_[fault.resource];
  const auto coordinates = std::span(fault.coordinates).first(subject.axes);
  if (fault.kind == ir::FaultKind::race) {
    fail<KernelError>(
        "{}: one iteration writes {} at ({}) and another iteration uses it, so the result depends on their order; use "
        "an atomic such as += or fetch_add, a second field or array, or a second loop",
        where, subject.description, fmt::join(coordinates, ", "));
  }
  if (fault.kind == ir::FaultKind::wrapped_index) {
    fail<KernelError>(
        "{}: an index of {} left the range of int, and wrapped around to ({}); keep it in range or, if it is meant to "
        "wrap, compute it in `unsigned` and cast<int> the result",
        where, subject.description, fmt::join(coordinates, ", "));
  }
  if (fault.kind == ir::FaultKind::list_full) {
    fail<KernelError>("{}: list ({}) among {} is full, with {} cells; give the dynamic node a larger capacity", where,
                      fmt::join(coordinates.first(coordinates.size() - 1), ", "), subject.description,
                      subject.capacity);
  }
  if (subject.bounds.empty()) {
    fail<KernelError>("{}: index ({}) is outside {}", where, fmt::join(coordinates, ", "), subject.description);
  }
  fail<KernelError>("{}: cannot write {} at ({}): its layout covers {}", where, subject.description,
                    fmt::join(coordinates, ", "), subject.bounds);
}

}  // namespace lacuna::detail
