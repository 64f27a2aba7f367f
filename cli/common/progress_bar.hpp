#pragma once

#include <cstdint>
#include <string>

#include "cli/common/console.hpp"

namespace lacuna::cli {

/// A line on stderr that lasts as long as this object. It shows only on a terminal.
class ProgressBar {
 public:
  /// With no total, it shows just the label.
  explicit ProgressBar(std::string label, std::int64_t total = 0);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Cheap enough to call on every step.
  void advance();

 private:
  void draw();

  std::string label_;
  std::int64_t total_;
  std::int64_t done_ = 0;
  bool visible_;
  Stopwatch since_drawn_;
};

}  // namespace lacuna::cli
