#pragma once

#include <optional>

#include "tests/codegen/random/element_kinds.hpp"
#include "tests/codegen/random/trial.hpp"
#include "tests/support/device_vector.hpp"

namespace lacuna::testing {

/// An array with a random type of element, a random arrangement in memory and random contents. Borrowed memory begins
/// or ends exactly at a guard page.
class AnyArray {
 public:
  AnyArray(Trial& trial, const std::string& role, std::vector<int> extents);

  // In a kernel.
  [[nodiscard]] Int extent(int axis) const;
  [[nodiscard]] std::vector<Component> load(std::span<const Int> index) const { return kind_.load(array_, index); }
  void write(std::span<const Int> index, Write how, const Written& value) const {
    kind_.write(array_, index, how, value);
  }

  [[nodiscard]] int members() const { return static_cast<int>(kind_.layout.members.size()); }

  /// Observes every number, and the bytes around and between borrowed elements. That spoils the contents.
  void observe(Trial& trial) const;

 private:
  enum class Arrangement { interleaved, separate, borrowed, strided, padded_rows, transposed, reversed };
  using Steps = std::array<std::int64_t, detail::max_axes>;

  [[nodiscard]] Steps steps_for(Arrangement arrangement, int gap) const;
  void borrow(Trial& trial, const Steps& steps, bool has_one_stride);
  void fill(Dice dice) const;

  const ElementKind& kind_;
  std::vector<int> extents_;
  std::string name_;
  std::optional<DeviceVector<std::byte>> borrowed_;
  detail::ArrayHandle array_;
};

}  // namespace lacuna::testing
