// Two things can depend on differentiable data in ways that no step of a tape shows: a matrix that was made before the
// recording, and a number in a solver's report. This is how a tape gets to know of them, and refuse them.
#pragma once

#include <string_view>
#include <vector>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

/// Whether this thread is inside `no_grad` although it differentiates nothing itself. Outside `no_grad`, a matrix that
/// is made from differentiable data is marked as differentiable even if nothing records it.
LACUNA_EXPORT bool& is_in_bare_no_grad();

/// While this lives, it keeps the numbers that this thread's solvers compute from differentiable data and report.
///
/// Nothing can observe the reading of a `double` in a struct. So a number is recognized by its digits when it comes
/// back, which works if the host has changed at most its sign and its power of two.
class LACUNA_EXPORT ReportedNumbers {
 public:
  ReportedNumbers();
  ReportedNumbers(const ReportedNumbers&) = delete;
  ReportedNumbers& operator=(const ReportedNumbers&) = delete;
  ~ReportedNumbers();

  /// `description` must be a literal. Only the latest number of each description is kept.
  static void note(double number, std::string_view description);
  /// The description of the reported number that has these digits, or an empty string.
  [[nodiscard]] static std::string_view recognize(double number);

 private:
  struct Entry {
    std::string_view description;
    double digits;
  };

  std::vector<Entry> entries_;
  bool is_outermost_;
};

}  // namespace lacuna::detail
