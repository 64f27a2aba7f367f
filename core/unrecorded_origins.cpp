#include "core/unrecorded_origins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/recorder.hpp"

namespace lacuna::detail {
namespace {

ReportedNumbers*& outermost_reported_numbers() {
  thread_local ReportedNumbers* numbers = nullptr;
  return numbers;
}

double digits_of(double number) {
  int exponent = 0;
  return std::abs(std::frexp(number, &exponent));
}

/// A number such as 0.5 or 0.1 could come back by coincidence, as a literal.
bool is_round(double number) { return fmt::format("{:.14e}", number).find("00000e") != std::string::npos; }

}  // namespace

bool& is_in_bare_no_grad() {
  thread_local bool is_so = false;
  return is_so;
}

ReportedNumbers::ReportedNumbers() : is_outermost_(outermost_reported_numbers() == nullptr) {
  if (is_outermost_) outermost_reported_numbers() = this;
}

ReportedNumbers::~ReportedNumbers() {
  if (is_outermost_) outermost_reported_numbers() = nullptr;
}

void ReportedNumbers::note(double number, std::string_view description) {
  ReportedNumbers* const numbers = outermost_reported_numbers();
  if (numbers == nullptr || !is_differentiating()) return;
  std::erase_if(numbers->entries_, [&](const Entry& entry) { return entry.description == description; });
  if (std::isnormal(number) && !is_round(number)) numbers->entries_.push_back({description, digits_of(number)});
}

std::string_view ReportedNumbers::recognize(double number) {
  const ReportedNumbers* const numbers = outermost_reported_numbers();
  if (numbers == nullptr) return {};
  const auto found = std::ranges::find(numbers->entries_, digits_of(number), &Entry::digits);
  return found != numbers->entries_.end() ? found->description : std::string_view();
}

}  // namespace lacuna::detail
