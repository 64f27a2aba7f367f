#pragma once

#include "core/array/array_state.hpp"
#include "core/entry_log.hpp"

namespace lacuna::detail {

/// The derivatives of the entries that a log receives between two builds of a matrix.
class LACUNA_EXPORT EntryBatch {
 public:
  /// One array for each EntryPart.
  using Table = std::array<std::shared_ptr<ArrayState>, 3>;

  explicit EntryBatch(const EntryLog& log);

  /// Stands for the batch. Its derivatives hold no values, and are live only while `tangents` and `gradient` are.
  [[nodiscard]] const std::shared_ptr<ArrayState>& token() const { return token_; }

  /// The log for the entries' tangents in this forward run. `log` is the one that has the entries.
  const std::shared_ptr<EntryLog>& tangents(const EntryLog& log);

  /// The gradient of the matrix that the entries went into, in which each entry looks up its own gradient. It is empty
  /// until a backward pass has set it.
  [[nodiscard]] const Table& gradient() const;
  void set_gradient(Table table) { gradient_ = std::move(table); }

 private:
  std::shared_ptr<ArrayState> token_;
  std::shared_ptr<EntryLog> tangents_;
  Table gradient_;
  Table no_gradient_;
};

}  // namespace lacuna::detail
