#include "runtime/execution/requests.hpp"

#include <cstring>

#include "runtime/module/module.hpp"

namespace lacuna::detail {

std::unique_ptr<EntryLog> new_request_log(ContextState& context) {
  constexpr ElementType payload{ScalarType::i32, max_axes};
  static_assert(sizeof(Request) == entry_value_offset + payload.bytes());
  // The launch holds the context, so the log need not own it.
  const std::shared_ptr<ContextState> view(std::shared_ptr<void>(), &context);
  return std::make_unique<EntryLog>(view, payload, std::array{0, 0});
}

void carry_out(const std::vector<EntrySegment>& requests, const Resources& resources) {
  std::vector<Word> printed;
  for (const EntrySegment& segment : requests) {
    for (const Request& request : std::span(reinterpret_cast<const Request*>(segment.storage.data()), segment.count)) {
      if (request.removal != Request::print) {
        const auto cell = std::span(request.payload).first(resources[request.resource].axes);
        resources.remove(request.resource, static_cast<Removal>(request.removal), cell);
        continue;
      }
      const Message& message = resources.messages[request.resource];
      std::memcpy(&printed.emplace_back(), request.payload.data(), sizeof(Word));
      if (printed.size() >= message.components()) message.print(std::exchange(printed, {}));
    }
  }
}

}  // namespace lacuna::detail
