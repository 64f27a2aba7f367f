#include "solvers/eigenpairs/search.hpp"

#include <cfloat>

#include "solvers/eigenpairs/lanczos.hpp"

namespace lacuna::detail::spectrum {
namespace {

/// How many times the rounding of the matrices an eigenvalue may be off by.
constexpr double roundings = 16;

struct Pair {
  int column;  ///< In the basis.
  double value;
  double backward_error;
  /// The true eigenvalue is this near, and so is any that a factorization may count on the wrong side of its shift.
  double margin;
  /// The wanted pairs have the least rank: it is the eigenvalue itself, or its distance from the target.
  double rank;
};

/// The eigenvalues with a rank below `cut`.
struct Census {
  double cut;
  int found;
  int actual;
};

class Search {
 public:
  Search(Pencil& pencil, const EigenpairOptions& options) : pencil_(pencil), options_(options), basis_(pencil) {}

  FoundEigenpairs run() {
    if (choose_shift() && find_enough()) find_missing();
    return result();
  }

 private:
  bool end(Status status, std::string message) {
    report_.status = status;
    report_.message = std::move(message);
    return false;
  }

  /// The target itself if that can be factorized, and otherwise a little below. For the lowest eigenvalues the target
  /// is zero, and the shift must be below them all.
  bool choose_shift() {
    constexpr double least_step = 1e-11;
    constexpr double farthest = 1e8;
    const double target = options_.nearest_to.value_or(0);
    const double first_step = least_step * std::max(pencil_.typical_ratio(), std::abs(target));
    const double last_step = options_.nearest_to ? farthest * first_step : farthest * pencil_.largest_ratio();
    bool is_always_singular = true;
    for (double step = 0; step <= last_step; step = std::max(first_step, 100 * step)) {
      shift_ = target - step;
      lower_bound_ = shift_;
      const std::optional<int> below = pencil_.factorize(shift_);
      if (below && (options_.nearest_to || below == 0)) return true;
      is_always_singular = is_always_singular && !below;
    }
    if (is_always_singular)
      return end(Status::singular,
                 "K and M have a null vector in common; eliminate the unknowns that have neither stiffness nor mass");
    return end(
        Status::not_positive_definite,
        "K is not positive definite where M has no mass, so the lowest eigenvalues cannot be counted; give nearest_to");
  }

  bool find_enough() {
    while (std::ssize(pairs_) < options_.count) {
      if (!extend(options_.count - static_cast<int>(pairs_.size()), 0)) return false;
    }
    return true;
  }

  void find_missing() {
    constexpr int most_futile_runs = 3;
    int futile_runs = 0;
    for (std::optional<Census> census = take_census(); census; census = take_census()) {
      if (census->actual == census->found) return;
      const double reach =
          options_.nearest_to ? census->cut + std::abs(*options_.nearest_to - shift_) : census->cut - shift_;
      const int missing = census->actual - census->found;
      if (missing < 0) break;
      bool may_go_on = true;
      while (may_go_on && count_found(census->cut) == census->found) {
        const int slow_runs = slow_runs_;
        may_go_on = extend(std::min(missing, options_.count), reach > 0 ? 1 / reach : 0);
        if (slow_runs == slow_runs_ && count_found(census->cut) == census->found)
          may_go_on = may_go_on && ++futile_runs < most_futile_runs;
      }
      if (may_go_on) continue;
      end(Status::missed_eigenvalue,
          fmt::format("the inertia shows that {} eigenvalues were missed in {} iterations; allow more iterations",
                      missing, report_.iterations));
      return;
    }
    end(Status::unstable, "the eigenvalues are too sensitive to rounding for the inertia to confirm them");
  }

  /// One run of the Lanczos method. Returns false if the search has failed.
  bool extend(int count, double floor) {
    const int steps_left = options_.max_iterations - report_.iterations;
    if (steps_left <= 0) {
      return end(Status::not_converged, fmt::format("the iterations ran out: {} of {} eigenpairs converged in {}",
                                                    pairs_.size(), options_.count, report_.iterations));
    }
    (void)pencil_.factorize(shift_);
    const int known = basis_.size();
    // A slow run for the lowest eigenvalues is cut short, so that the shift can move up to them.
    const int patience = options_.nearest_to
                             ? steps_left
                             : std::min<std::int64_t>(steps_left, std::int64_t{40 + count} << std::min(slow_runs_, 20));
    const double noise =
        is_noise_harmless_ ? roundings * DBL_EPSILON * (pencil_.typical_ratio() + std::abs(shift_)) : 0;
    const LanczosResult run = run_lanczos(
        pencil_, basis_, {count, floor, std::max(options_.tolerance / 4, DBL_EPSILON), noise, patience, seed_++});
    report_.iterations += run.steps;
    const int converged = basis_.size() - known;
    const double least_error = keep_accurate(known);
    if (run.unconverged_bound) {
      ++slow_runs_;
      if (!options_.nearest_to && report_.iterations < options_.max_iterations) raise_shift(1 / *run.unconverged_bound);
      return true;
    }
    if (converged == 0) {
      return end(Status::rank_deficient,
                 fmt::format("M is singular, and leaves only {} finite eigenvalues", pairs_.size()));
    }
    if (basis_.size() > known || std::exchange(is_noise_harmless_, false)) return true;
    return end(Status::stagnated,
               fmt::format("rounding errors leave an eigenpair with a backward error of {:.2g}, and {:.2g} is wanted",
                           least_error, options_.tolerance));
  }

  /// Judges the vectors from `first` on by their true residuals, and drops those that fail. Returns the least error.
  double keep_accurate(int first) {
    double least_error = INFINITY;
    for (int column = first; column < basis_.size(); ++column) {
      const auto [value, error, sensitivity] = pencil_.assess(basis_.columns(column, 1).data);
      least_error = std::min(least_error, error);
      if (!(error <= options_.tolerance)) continue;
      const auto place = static_cast<int>(pairs_.size());
      basis_.copy(column, place);
      const double margin =
          roundings * sensitivity + std::max(options_.tolerance, roundings * DBL_EPSILON) * std::abs(value - shift_);
      pairs_.push_back(
          {place, value, error, margin, options_.nearest_to ? std::abs(value - *options_.nearest_to) : value});
    }
    basis_.truncate(static_cast<int>(pairs_.size()));
    std::ranges::sort(pairs_, {}, &Pair::rank);
    return least_error;
  }

  /// Eigenvalues that are close together, beside their distance from the shift, converge slowly.
  void raise_shift(double step) {
    for (const double share : {0.999, 0.9, 0.5}) {
      const double shift = shift_ + share * step;
      if (!(step > 0) || pencil_.factorize(shift) != count_found(shift)) continue;
      shift_ = shift;
      return;
    }
  }

  [[nodiscard]] int count_found(double cut) const {
    return static_cast<int>(std::ranges::count_if(pairs_, [&](const Pair& pair) { return pair.rank < cut; }));
  }

  /// Cuts just short of the last wanted pair, so that it does not matter how often that one is repeated. The cut keeps
  /// clear of all known eigenvalues, by a margin that widens while the factorization finds it singular.
  std::optional<Census> take_census() {
    constexpr double widest = 1e6;
    for (double widening = 1; widening <= widest; widening *= 8) {
      // An exact pair, such as that of a row of zeros, has next to no margin, but others may repeat its value.
      const double least_margin = widening > 1 ? DBL_EPSILON * pencil_.typical_ratio() : 0;
      double cut = pairs_[options_.count - 1].rank;
      for (int k = options_.count - 1; k >= 0; --k) {
        const double margin = widening * std::max(pairs_[k].margin, least_margin);
        if (pairs_[k].rank + margin >= cut) cut = std::min(cut, pairs_[k].rank - margin);
      }
      if (const std::optional<int> actual = count_actual(cut)) return Census{cut, count_found(cut), *actual};
    }
    return std::nullopt;
  }

  std::optional<int> count_actual(double cut) {
    if (!options_.nearest_to) return cut <= lower_bound_ ? 0 : pencil_.factorize(cut);
    if (cut <= 0) return 0;
    const std::optional<int> low = pencil_.factorize(*options_.nearest_to - cut);
    const std::optional<int> high = low ? pencil_.factorize(*options_.nearest_to + cut) : std::nullopt;
    return high ? std::optional(*high - *low) : std::nullopt;
  }

  FoundEigenpairs result() {
    if (std::ssize(pairs_) > options_.count) pairs_.resize(options_.count);
    std::ranges::sort(pairs_, {}, &Pair::value);
    FoundEigenpairs found{report_};
    for (const Pair& pair : pairs_) {
      found.report.backward_error = std::max(found.report.backward_error, pair.backward_error);
      found.values.push_back(pair.value);
      const std::span x(basis_.columns(pair.column, 1).data, pencil_.size());
      const double peak = std::ranges::max(x, {}, [](double entry) { return std::abs(entry); });
      for (const double entry : x) found.vectors.push_back(peak < 0 ? -entry : entry);
    }
    return found;
  }

  Pencil& pencil_;
  const EigenpairOptions& options_;
  Basis basis_;
  std::vector<Pair> pairs_;  // by rank
  double shift_ = 0;
  double lower_bound_ = 0;         // of all the eigenvalues, if the lowest are wanted
  int slow_runs_ = 0;              // how many runs were cut short
  bool is_noise_harmless_ = true;  // until a run that may settle for it gives no accurate pair
  int seed_ = 0;
  EigenpairReport report_;
};

}  // namespace

FoundEigenpairs search(Pencil& pencil, const EigenpairOptions& options) { return Search(pencil, options).run(); }

}  // namespace lacuna::detail::spectrum
