#include "sparse/print.hpp"

#include <fmt/ranges.h>

namespace lacuna::detail {
namespace {

constexpr int largest_grid = 12;
constexpr std::int64_t most_entries_listed = 20;

template <class T>
std::string grid(const Csr<T>& a) {
  const auto cell = [&](int row, int column) {
    const T* value = a.find(row, column);
    return value != nullptr ? fmt::format("{:g}", *value) : ".";
  };
  std::vector<std::string> lines(a.rows(), "\n");
  for (int column = 0; column < a.columns(); ++column) {
    std::size_t width = 0;
    for (int row = 0; row < a.rows(); ++row) width = std::max(width, cell(row, column).size());
    for (int row = 0; row < a.rows(); ++row) lines[row] += fmt::format("  {:>{}}", cell(row, column), width);
  }
  return fmt::format("{}", fmt::join(lines, ""));
}

template <class T>
std::string first_entries(const Csr<T>& a) {
  std::string text;
  std::int64_t listed = 0;
  for (int row = 0; row < a.rows() && listed < most_entries_listed; ++row) {
    a.for_each_in_row(row, [&](int column, T value) {
      if (listed++ < most_entries_listed) text += fmt::format("\n  ({}, {}) {:g}", row, column, value);
    });
  }
  if (a.size() > most_entries_listed) text += fmt::format("\n  and {} more", a.size() - most_entries_listed);
  return text;
}

}  // namespace

template <class T>
std::string to_text(const Csr<T>& a) {
  const std::string blocks = a.block == 1 ? "" : fmt::format(" in {0} x {0} blocks", a.block);
  const bool is_small = a.rows() <= largest_grid && a.columns() <= largest_grid && a.columns() > 0;
  return fmt::format("{} x {}, {} stored{}{}", a.rows(), a.columns(), a.size(), blocks,
                     is_small ? grid(a) : first_entries(a));
}

template std::string to_text(const Csr<float>&);
template std::string to_text(const Csr<double>&);

}  // namespace lacuna::detail
