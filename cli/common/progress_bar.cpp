#include "cli/common/progress_bar.hpp"

#include <cstdio>

#include "core/platform/process.hpp"

namespace lacuna::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";
constexpr int bar_width = 30;
constexpr double redraw_seconds = 0.1;

}  // namespace

ProgressBar::ProgressBar(std::string label, std::int64_t total)
    : label_(std::move(label)), total_(total), visible_(detail::is_stderr_a_terminal()) {
  if (visible_) draw();
}

ProgressBar::~ProgressBar() {
  if (visible_) std::fputs(erase_line, stderr);
}

void ProgressBar::advance() {
  ++done_;
  if (visible_ && since_drawn_.seconds() >= redraw_seconds) draw();
}

void ProgressBar::draw() {
  std::string line = erase_line + label_;
  if (total_ > 0) {
    line += fmt::format(" [{:<{}}] {}/{}", std::string(done_ * bar_width / total_, '#'), bar_width, done_, total_);
  }
  std::fputs(line.c_str(), stderr);
  since_drawn_ = {};
}

}  // namespace lacuna::cli
