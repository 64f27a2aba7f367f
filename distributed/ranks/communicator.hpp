// Keeps the ranks in step, so that whatever goes wrong on one becomes the same error on all, and none waits for ever.
//
// A collective operation looks like this:
//
//     ranks.begin(name, fingerprint);       // are all ranks here, for the same thing?
//     ranks.attempt([&] { pack(); });       // an error is held, since the other ranks are about to wait for this one
//     ranks.exchange(packets);
//     ranks.attempt([&] { unpack(); });
//     ranks.check();                        // throws on all ranks if any holds an error
//
// `begin` and `check` are one and the same reduction. So a rank that turns up at the wrong one, or that leaves, still
// meets the others, and all can tell what has happened.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include <lacuna/core/export.hpp>

#include "distributed/ranks/transport.hpp"

namespace lacuna::detail::distributed {

/// A hash of whatever all ranks must agree on.
class LACUNA_EXPORT Fingerprint {
 public:
  Fingerprint& add_bytes(std::span<const std::byte> bytes);
  Fingerprint& add(std::int64_t number) { return add_bytes(std::as_bytes(std::span(&number, 1))); }
  Fingerprint& add(std::span<const int> numbers) { return add_bytes(std::as_bytes(numbers)); }

  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0;
};

class LACUNA_EXPORT Communicator {
 public:
  explicit Communicator(std::unique_ptr<Transport> transport)
      : transport_(std::move(transport)), rank_(transport_->rank()), size_(transport_->size()) {}

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// Counts from 1. Ranks that are in step get the same numbers, and so do those that have thrown an error together.
  [[nodiscard]] int next_serial() { return ++last_serial_; }
  /// `listener` is called as each operation begins.
  void listen(std::function<void()> listener) { listener_ = std::move(listener); }

  /// Throws UsageError, on this rank alone, on any thread but the one that made the cluster.
  void require_own_thread(std::string_view operation) const;
  /// Throws what `check` does, and UsageError if another rank is at another operation, or has left.
  void begin(std::string_view operation, Fingerprint fingerprint = {});
  /// Like `begin`, and gives whether all ranks passed the same value.
  [[nodiscard]] bool begin_and_compare(std::string_view operation, Fingerprint fingerprint, std::uint64_t value);
  /// Runs work that may fail on some ranks only, and holds its error. If the work has collective operations of its own,
  /// `check` or `begin` must come next.
  void attempt(const std::function<void()>& work);
  [[nodiscard]] bool has_failed() const { return held_ != nullptr; }
  /// The latest error that all ranks threw together.
  [[nodiscard]] const std::exception_ptr& agreed_error() const { return agreed_; }
  /// Throws the error of the lowest rank that holds one.
  void check() { (void)any(false); }
  /// Like `check`, and gives whether any rank passed true.
  [[nodiscard]] bool any(bool flag);
  /// Like `check`, and gives whether all ranks passed the same value.
  [[nodiscard]] bool compare(std::uint64_t value);

  /// For use after `begin`.
  [[nodiscard]] Transport& transport() const { return *transport_; }
  [[nodiscard]] Packets exchange(Packets outgoing) const { return transport_->exchange(std::move(outgoing)); }
  [[nodiscard]] std::vector<Packet> gather(std::span<const std::byte> own) const { return transport_->gather(own); }

  /// Waits until the others leave too, or begin an operation, which then fails. Later calls do nothing.
  void leave(bool is_unwinding) noexcept;

 private:
  struct Report;

  struct Bounds {
    std::uint64_t lowest;
    std::uint64_t highest;
  };

  /// Gives the bounds of the ranks' values.
  Bounds meet(std::string_view operation, std::uint64_t tag, std::uint64_t value);
  [[nodiscard]] std::exception_ptr find_disagreement(std::string_view operation, std::uint64_t tag);

  std::unique_ptr<Transport> transport_;  // null once any rank has left
  int rank_;
  int size_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::string operation_;  // the latest to begin
  int last_serial_ = 0;
  std::function<void()> listener_;
  std::exception_ptr held_;
  std::exception_ptr agreed_;
};

}  // namespace lacuna::detail::distributed
