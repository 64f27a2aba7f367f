#include "core/array/array_state.hpp"

namespace lacuna::detail {

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                       const ArrayOptions& options, Contents contents)
    : ArrayState(std::move(context), element, extents, options) {
  own(options.storage, contents);
}

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                       const ArrayOptions& options, BorrowedMemory memory)
    : ArrayState(std::move(context), element, extents, options) {
  borrow(memory, options);
}

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                       const ArrayOptions& options, ForeignMemory memory)
    : ArrayState(std::move(context), element, extents, options) {
  borrow(std::move(memory), options);
}

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                       const ArrayOptions& options, std::shared_ptr<const PendingValue> value)
    : ArrayState(std::move(context), element, extents, options) {
  set_pending(std::move(value));
}

ArrayState::ArrayState(std::shared_ptr<ContextState> context, ElementType element, std::span<const int> extents,
                       std::string name, Contents contents)
    : ArrayState(std::move(context), {element.bytes(), std::array{Member{element}}}, extents,
                 {.name = std::move(name), .where = {}}, contents) {}

std::shared_ptr<ArrayState> ArrayState::token(std::shared_ptr<ContextState> context, ElementType element,
                                              std::span<const int> extents, std::string description) {
  const std::shared_ptr<ArrayState> result(new ArrayState(std::move(context),
                                                          {element.bytes(), std::array{Member{element}}}, extents,
                                                          ArrayOptions{.name = std::move(description)}));
  result->make_token();
  return result;
}

std::shared_ptr<ArrayState> ArrayState::view(Version version, std::shared_ptr<ArrayState> tangent) const {
  const std::shared_ptr<ArrayState> result(
      new ArrayState(context(), layout(), extents(), ArrayOptions{.name = name(), .where = origin()}));
  result->adopt(std::move(version));
  result->set_tangent(std::move(tangent));
  return result;
}

}  // namespace lacuna::detail
