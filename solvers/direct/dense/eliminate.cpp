// A panel is halved again and again, so that nearly all the work is in large updates (Toledo, 1997). A leaf is first
// eliminated with no pivoting and tested afterwards (Duff, Hogg and Lopez, 2020); only if that fails is it searched.
#include "solvers/direct/dense/eliminate.hpp"

#include <atomic>
#include <cmath>

#include "solvers/direct/dense/tasks.hpp"

namespace lacuna::detail {
namespace {

template <class T>
class Elimination {
 public:
  Elimination(Panel<T>& panel, const PivotRule& rule, Workbench<T>& bench)
      : panel_(panel),
        rule_(rule),
        bench_(bench),
        bound_(rule.method == Factorization::llt ? std::numeric_limits<T>::max() : 1 / rule.threshold) {}

  Progress run() {
    // Each pivot may have made rejected columns stable, so they are tried again for as long as that gains much.
    Progress progress;
    for (int left = panel_.width; left > leaf_width;) {
      progress = eliminate({progress.end, panel_.width});
      if (progress.status != Status::ok) return progress;
      const int before = std::exchange(left, panel_.width - progress.end);
      if (left > before - before / 8) return search({progress.end, panel_.width});
    }
    return eliminate({progress.end, panel_.width});
  }

 private:
  Progress search(Range range) { return eliminate_with_search(panel_, range, rule_, bench_.kernels()); }

  /// Columns after the range are left as they are.
  Progress eliminate(Range range) {
    if (range.size() == 0) return {range.end};
    if (range.size() <= leaf_width) return try_in_order(range) ? Progress{range.end} : search(range);

    const int middle = range.begin + static_cast<int>(round_up(range.size() / 2, leaf_width / 4));
    const Progress left = eliminate({range.begin, middle});
    if (left.status != Status::ok) return left;
    apply({range.begin, left.end}, {middle, range.end});

    const int failed = middle - left.end;
    for (int k = 0; k < std::min(failed, range.end - middle); ++k) exchange(panel_, left.end + k, range.end - 1 - k);
    const Progress right = eliminate({left.end, range.end - failed});
    if (right.status == Status::ok) apply({left.end, right.end}, {range.end - failed, range.end});
    return right;
  }

  [[nodiscard]] std::array<Trapezoid<T>, 2> sides_from(int column) const {
    return {panel_.sides[0].from(column), panel_.sides[1].from(column)};
  }

  void apply(Range pivots, Range columns) {
    apply_pivots(panel_, pivots, sides_from(columns.begin), columns.size(), Target::kept, bench_);
  }

  /// Takes the diagonal as pivots, or changes nothing and returns false.
  bool try_in_order(Range range) {
    const auto sides = sides_from(range.begin);
    const int width = range.size();
    // LLT can fail only in the triangle, before the rest is touched.
    const std::int64_t size = sides[0].diagonal(width) - sides[0].data;
    T* backup = bench_.scratch(size * panel_.side_count());
    const bool is_llt = rule_.method == Factorization::llt;
    const auto for_each_saved = [&](const auto& copy) {
      for (int side = 0; side < panel_.side_count(); ++side) {
        if (!is_llt) copy(sides[side].data, backup + side * size, size);
      }
      for (int j = 0; is_llt && j < width; ++j)
        copy(sides[0].diagonal(j), Trapezoid<T>{backup, width}.diagonal(j), width - j);
    };

    for_each_saved([](const T* entries, T* saved, std::int64_t count) { std::copy_n(entries, count, saved); });
    std::array<T, leaf_width> inverses;
    bench_.kernels().eliminate_triangle(sides[0], sides[1], width, inverses.data());
    if (is_triangle_stable(sides[0], width) && (solve_rows(sides, width, inverses.data()) || is_llt)) {
      divide_triangles(sides, width, inverses.data());
      return true;
    }
    for_each_saved([](T* entries, const T* saved, std::int64_t count) { std::copy_n(saved, count, entries); });
    return false;
  }

  [[nodiscard]] bool is_triangle_stable(Trapezoid<T> lower, int width) const {
    for (int j = 0; j < width; ++j) {
      const T* column = lower[j];
      const T pivot = rule_.method == Factorization::llt ? column[j] : std::abs(column[j]);
      if (!(pivot > negligible<T>)) return false;
      for (int i = j + 1; rule_.method != Factorization::llt && i < width; ++i) {
        if (std::abs(column[i]) > bound_ * pivot) return false;
      }
    }
    return true;
  }

  /// Returns whether L stayed within its bound.
  bool solve_rows(const std::array<Trapezoid<T>, 2>& sides, int width, const T* inverses) {
    constexpr int block = 256;
    const int height = sides[0].rows;
    const auto blocks = static_cast<int>(divide_up(height - width, block));
    std::atomic<bool> stable = true;
    share_if_large(blocks * panel_.side_count(), 0.125 * height * width * width * panel_.side_count(), [&](int k) {
      const int side = k < blocks ? 0 : 1;
      const int top = width + (k - side * blocks) * block;
      const Range rows{top, std::min(top + block, height)};
      const T most = bench_.kernels().solve_rows(sides[side], sides[1 - side], width, inverses, rows);
      if (side == 0 && !(most <= bound_)) stable = false;
    });
    return stable;
  }

  void divide_triangles(const std::array<Trapezoid<T>, 2>& sides, int width, const T* inverses) const {
    for (int side = 0; side < panel_.side_count(); ++side) {
      for (int j = 0; j < width; ++j) {
        T* column = sides[side][j];
        const T inverse = inverses[j];
        for (int i = j + 1; i < width; ++i) column[i] *= inverse;
      }
    }
  }

  Panel<T>& panel_;
  const PivotRule& rule_;
  Workbench<T>& bench_;
  T bound_;  // on the entries of L
};

}  // namespace

template <class T>
Progress eliminate_panel(Panel<T>& panel, const PivotRule& rule, Workbench<T>& bench) {
  return Elimination<T>(panel, rule, bench).run();
}

template Progress eliminate_panel(Panel<float>&, const PivotRule&, Workbench<float>&);
template Progress eliminate_panel(Panel<double>&, const PivotRule&, Workbench<double>&);

}  // namespace lacuna::detail
