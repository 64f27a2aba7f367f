#pragma once

#include <array>
#include <bit>
#include <optional>

#include "core/gpu/buffer.hpp"

namespace lacuna::detail {

/// Two words on the GPU, in which routines accumulate maxima; see maximum.cuh. Reading the words waits for the GPU, and
/// throws the fault of an earlier kernel.
class Maxima {
 public:
  explicit Maxima(const ContextState& context) : words_(context, 2, "a reduction", Contents::zeros) {}

  [[nodiscard]] std::uint64_t* data() const { return words_.data(); }

  /// The largest magnitude that was offered to each word, or NaN if a NaN was offered.
  [[nodiscard]] std::array<double, 2> magnitudes() const { return std::bit_cast<std::array<double, 2>>(read()); }

  /// The least index that was flagged in the first word.
  [[nodiscard]] std::optional<std::int64_t> first_flagged() const {
    const std::uint64_t word = read()[0];
    return word != 0 ? std::optional<std::int64_t>(~word) : std::nullopt;
  }

 private:
  [[nodiscard]] std::array<std::uint64_t, 2> read() const {
    std::array<std::uint64_t, 2> words;
    words_.download(words);
    return words;
  }

  GpuBuffer<std::uint64_t> words_;
};

}  // namespace lacuna::detail
