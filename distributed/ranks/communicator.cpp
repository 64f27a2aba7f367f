#include "distributed/ranks/communicator.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

#include "core/fail.hpp"
#include "distributed/ranks/carried_error.hpp"

namespace lacuna::detail::distributed {
namespace {

// The tag of a `begin` is its fingerprint.
constexpr std::uint64_t tag_of_check = 1;
constexpr std::uint64_t tag_of_leaving = 2;

}  // namespace

Fingerprint& Fingerprint::add_bytes(std::span<const std::byte> bytes) {
  value_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), value_);
  return *this;
}

/// What each rank tells the others once they know that something is wrong.
struct Communicator::Report {
  std::uint64_t tag = 0;
  int last_serial = 0;
  std::optional<ErrorClass> error;
  std::string text;  ///< the error's message, or else the operation

  [[nodiscard]] Packet pack() const {
    Packet packet;
    append(packet, tag);
    append(packet, last_serial);
    append(packet, error ? static_cast<int>(*error) : -1);
    append_all<char>(packet, text);
    return packet;
  }

  static Report unpack(const Packet& packet) {
    PacketReader reader(packet);
    Report report{reader.read<std::uint64_t>(), reader.read<int>()};
    if (const int error = reader.read<int>(); error >= 0) report.error = static_cast<ErrorClass>(error);
    const std::vector<char> text = values_of<char>(reader.rest());
    report.text.assign(text.begin(), text.end());
    return report;
  }
};

void Communicator::require_own_thread(std::string_view operation) const {
  if (std::this_thread::get_id() != thread_)
    fail("{} involves all ranks, so only the thread that made the Cluster may call it", operation);
}

void Communicator::begin(std::string_view operation, Fingerprint fingerprint) {
  (void)begin_and_compare(operation, fingerprint, 0);
}

bool Communicator::begin_and_compare(std::string_view operation, Fingerprint fingerprint, std::uint64_t value) {
  require_own_thread(operation);
  operation_ = operation;
  if (listener_) attempt(listener_);
  const Bounds bounds = meet(operation, fingerprint.add_bytes(std::as_bytes(std::span(operation))).value(), value);
  return bounds.lowest == bounds.highest;
}

bool Communicator::any(bool flag) { return meet(operation_, tag_of_check, flag ? 1 : 0).highest != 0; }

bool Communicator::compare(std::uint64_t value) {
  const Bounds bounds = meet(operation_, tag_of_check, value);
  return bounds.lowest == bounds.highest;
}

void Communicator::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    // All ranks have thrown that one, so they are still in step.
    if (std::current_exception() == agreed_) throw;
    if (!held_) held_ = std::current_exception();
  }
}

Communicator::Bounds Communicator::meet(std::string_view operation, std::uint64_t tag, std::uint64_t value) {
  if (!transport_) {
    held_ = nullptr;
    fail("{} involves all ranks, and the Cluster has been destroyed on one of them", operation);
  }
  std::array<std::uint64_t, 5> words{tag, ~tag, held_ ? 1U : 0U, value, ~value};
  transport_->max(words);
  const auto [highest_tag, inverse_of_lowest_tag, has_any_failed, highest, inverse_of_lowest] = words;
  if (highest_tag == ~inverse_of_lowest_tag && has_any_failed == 0) return {~inverse_of_lowest, highest};
  agreed_ = find_disagreement(operation, tag);
  std::rethrow_exception(agreed_);
}

std::exception_ptr Communicator::find_disagreement(std::string_view operation, std::uint64_t tag) {
  std::exception_ptr own_error = std::exchange(held_, nullptr);
  Report own{tag, last_serial_, std::nullopt, std::string(operation)};
  if (own_error) std::tie(own.error, own.text) = carry(own_error);
  std::vector<Report> reports;
  for (const Packet& packet : gather(own.pack())) reports.push_back(Report::unpack(packet));
  for (const Report& report : reports) last_serial_ = std::max(last_serial_, report.last_serial);
  const auto first_where = [&](const auto& holds) { return std::ranges::find_if(reports, holds) - reports.begin(); };

  const auto leaver = first_where([](const Report& report) { return report.tag == tag_of_leaving; });
  if (leaver < size_) transport_.reset();
  if (const auto failed = first_where([](const Report& report) { return report.error.has_value(); }); failed < size_) {
    const ErrorClass error = reports[failed].error.value_or(ErrorClass::foreign);
    if (failed == rank_ && error == ErrorClass::foreign) return own_error;
    return rebuild(error, fmt::format("rank {}: {}", failed, reports[failed].text));
  }
  if (leaver < size_) {
    return rebuild(ErrorClass::usage,
                   fmt::format("{} involves all ranks, and rank {} has {}", operation, leaver, reports[leaver].text));
  }
  const auto other = first_where([&](const Report& report) { return report.tag != reports[0].tag; });
  const std::string difference =
      reports[0].text == reports[other].text
          ? fmt::format("ranks 0 and {} have come to {} with different data or arguments", other, reports[0].text)
          : fmt::format("rank 0 has come to {}, and rank {} to {}", reports[0].text, other, reports[other].text);
  const bool is_launch_skipped = reports[0].text != reports[other].text &&
                                 (reports[0].text.starts_with("kernel") || reports[other].text.starts_with("kernel"));
  return rebuild(
      ErrorClass::usage,
      difference + "; all ranks must use distributed data alike, and in the same order" +
          (is_launch_skipped
               ? ". A rank with nothing to do must still run a loop, over an empty range, so put no `if` around it"
               : ""));
}

void Communicator::leave(bool is_unwinding) noexcept {
  try {
    meet(is_unwinding ? "left the Cluster with an exception" : "destroyed its Cluster", tag_of_leaving, 0);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the error is for the ranks that stay
  }
  transport_.reset();
}

}  // namespace lacuna::detail::distributed
