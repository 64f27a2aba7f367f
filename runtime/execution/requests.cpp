#include "runtime/execution/requests.hpp"

#include <cstring>

#include "runtime/module/module.hpp"

namespace lacuna::detail {
namespace {

/// Carries out the first removal, together with some of those that follow it and differ only in their cells. Gives how
/// many that was.
std::size_t remove_alike(std::span<const Request> requests, const Resources& resources) {
  constexpr std::size_t largest_batch = 256;
  std::array<Cell, largest_batch> cells;
  std::size_t count = 0;
  const Request& first = requests[0];
  for (const Request& request : requests.first(std::min(requests.size(), largest_batch))) {
    if (request.removal != first.removal || request.resource != first.resource) break;
    cells[count++] = request.payload;
  }
  resources.remove(first.resource, static_cast<Removal>(first.removal), std::span(cells).first(count));
  return count;
}

}  // namespace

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
    std::span rest(reinterpret_cast<const Request*>(segment.storage.data()), segment.count);
    while (!rest.empty()) {
      if (rest[0].removal != Request::print) {
        rest = rest.subspan(remove_alike(rest, resources));
        continue;
      }
      const Message& message = resources.messages[rest[0].resource];
      std::memcpy(&printed.emplace_back(), rest[0].payload.data(), sizeof(Word));
      if (printed.size() >= message.components()) message.print(std::exchange(printed, {}));
      rest = rest.subspan(1);
    }
  }
}

}  // namespace lacuna::detail
