#include <algorithm>
#include <climits>
#include <cmath>
#include <tuple>

#include "core/array/array_state.hpp"
#include "core/platform/floating_point.hpp"
#include "core/tracing.hpp"
#include "sparse/market/scanner.hpp"

namespace lacuna {

using namespace detail;

namespace {

/// Every entry of a file, mirror images included. Memory grows with what the file holds, not with what it promises.
template <class T>
class Listing {
 public:
  Listing(ContextState& context, const std::filesystem::path& path) : context_(context), scanner_(path) {
    require_host("reading a file");
    form_ = scanner_.read_banner();
    const std::int64_t count = read_sizes();
    int row = first_listed_row(form_.symmetry, 0);
    for (std::int64_t done = 0, column = 0; done < count; ++done, ++row) {
      if (!scanner_.next_record()) scanner_.reject("the file ends after {} of its {} entries", done, count);
      if (form_.format == Format::coordinate) {
        read_coordinate_entry();
        row = 0;
      } else {
        while (row >= rows_) row = first_listed_row(form_.symmetry, static_cast<int>(++column));
        read_entry(row, static_cast<int>(column));
      }
    }
    if (scanner_.next_record()) scanner_.reject("the file has more than the {} entries that it declares", count);
    if (form_.symmetry != Symmetry::general && !lists_both_triangles()) add_mirror_images();
  }

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] std::span<const Eigen::Triplet<T>> entries() const {
    return {entries_.data(), entries_.data() + size_};
  }

 private:
  /// Returns how many entries should follow.
  std::int64_t read_sizes() {
    if (!scanner_.next_record()) scanner_.reject("the file ends before the line that gives its size");
    rows_ = static_cast<int>(scanner_.read_integer("the number of rows", 0, INT_MAX));
    columns_ = static_cast<int>(scanner_.read_integer("the number of columns", 0, INT_MAX));
    const bool is_general = form_.symmetry == Symmetry::general;
    if (!is_general && rows_ != columns_) scanner_.reject("a {} x {} matrix cannot have symmetry", rows_, columns_);
    const std::int64_t side = rows_ - first_listed_row(form_.symmetry, 0);
    std::int64_t count = is_general ? side * columns_ : side * (side + 1) / 2;
    if (form_.format == Format::coordinate) count = scanner_.read_integer("the number of entries", 0, INT64_MAX);
    scanner_.require_end_of_record("the size");
    return count;
  }

  void read_coordinate_entry() {
    const auto row = static_cast<int>(scanner_.read_integer("the row", 1, rows_) - 1);
    const auto column = static_cast<int>(scanner_.read_integer("the column", 1, columns_) - 1);
    read_entry(row, column);
  }

  void read_entry(int row, int column) {
    const T value = scanner_.read_value<T>(form_.field);
    scanner_.require_end_of_record(form_.field == Field::pattern ? "the column" : "the value");
    const bool is_skew = form_.symmetry == Symmetry::skew_symmetric;
    if (is_skew && row == column && value != 0)
      scanner_.reject("a skew-symmetric matrix has {} on its diagonal", value);
    if (form_.format == Format::array && value == 0) return;
    append(row, column, value);
  }

  [[nodiscard]] T mirrored(T value) const { return form_.symmetry == Symmetry::skew_symmetric ? -value : value; }

  void add_mirror_images() {
    for (std::int64_t index = 0, listed = size_; index < listed; ++index) {
      const Eigen::Triplet<T> entry = entries_[index];
      if (entry.row() != entry.col()) append(entry.col(), entry.row(), mirrored(entry.value()));
    }
  }

  /// The format lists one entry of each mirrored pair, but some writers, such as Eigen's, list the whole matrix.
  /// Throws for a file that does neither.
  [[nodiscard]] bool lists_both_triangles() const {
    const auto is_upper = [](const auto& entry) { return entry.row() < entry.col(); };
    const auto is_lower = [](const auto& entry) { return entry.row() > entry.col(); };
    if (std::ranges::none_of(entries(), is_upper) || std::ranges::none_of(entries(), is_lower)) return false;

    using Pair = std::pair<int, int>;
    const auto pair_at = [&](std::int64_t index) -> Pair {
      return std::minmax({entries_[index].row(), entries_[index].col()});
    };
    Buffer<std::int64_t> order(context_.memory(), size_, "reading a matrix");
    for (std::int64_t index = 0; index < size_; ++index) order[index] = index;
    std::ranges::sort(order, {}, [&](std::int64_t index) { return std::tuple(pair_at(index), index); });

    bool has_whole_pair = false;
    std::optional<Pair> unequal;
    for (const std::int64_t* next = order.begin(); next != order.end();) {
      const Pair pair = pair_at(*next);
      std::array<std::optional<T>, 2> sums;  // below the diagonal, and above
      for (; next != order.end() && pair_at(*next) == pair; ++next) {
        std::optional<T>& sum = sums[is_upper(entries_[*next]) ? 1 : 0];
        sum = sum.value_or(0) + entries_[*next].value();
      }
      if (pair.first == pair.second) continue;
      has_whole_pair = has_whole_pair || (sums[0] && sums[1]);
      const T lower = sums[0].value_or(0);
      const T upper = sums[1].value_or(0);
      if (!unequal && lower != mirrored(upper) && !(std::isnan(lower) && std::isnan(upper))) unequal = pair;
    }
    if (has_whole_pair && unequal) {
      scanner_.reject(
          "both triangles are listed, and ({0}, {1}) does not mirror ({1}, {0}); list one triangle, or declare the "
          "file general",
          unequal->first + 1, unequal->second + 1);
    }
    return has_whole_pair;
  }

  void append(int row, int column, T value) {
    if (size_ == entries_.size()) {
      Buffer<Eigen::Triplet<T>> larger(context_.memory(), 2 * size_ + 64, "reading a matrix");
      std::ranges::copy(entries_, larger.begin());
      entries_ = std::move(larger);
    }
    entries_[size_++] = {row, column, value};
  }

  ContextState& context_;
  Scanner scanner_;
  MatrixMarketForm form_;
  int rows_ = 0;
  int columns_ = 0;
  Buffer<Eigen::Triplet<T>> entries_;
  std::int64_t size_ = 0;
};

}  // namespace

template <class T>
SparseMatrix<T> read_matrix_market(Context& context, const std::filesystem::path& path) {
  const DefaultFloatingPoint mode;
  const Listing<T> listing(*Internals::of(context), path);
  return SparseMatrix<T>::from_triplets(context, listing.rows(), listing.columns(), listing.entries());
}

template <class T>
Array<T, 2> detail::read_dense(Context& context, const std::filesystem::path& path) {
  const DefaultFloatingPoint mode;
  const Listing<T> listing(*Internals::of(context), path);
  Array<T, 2> array(context, {listing.rows(), listing.columns()});
  Buffer<T> values(Internals::of(context)->memory(), array.size(), "reading an array", Contents::zeros);
  for (const auto& entry : listing.entries())
    values[std::int64_t{entry.row()} * listing.columns() + entry.col()] += entry.value();
  array.assign(std::span<const T>(values));
  return array;
}

template SparseMatrix<float> read_matrix_market(Context&, const std::filesystem::path&);
template SparseMatrix<double> read_matrix_market(Context&, const std::filesystem::path&);
template Array<float, 2> detail::read_dense(Context&, const std::filesystem::path&);
template Array<double, 2> detail::read_dense(Context&, const std::filesystem::path&);

}  // namespace lacuna
