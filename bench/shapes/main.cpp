// Times the direct solvers on many kinds of matrix, each beside the fastest peer that solves it, and prints a table.
//
//     bench_shapes [--no-peers] [NAME_OR_MTX_FILE...]
//
// With no names it takes every shape, and the matrices under LACUNA_TEST_DATA.
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <iostream>

#include <lacuna/linalg.hpp>

#include "bench/shapes/contender.hpp"
#include "bench/shapes/shapes.hpp"

namespace lacuna::bench {
namespace {

class LacunaContender final : public Contender {
 public:
  LacunaContender(const Problem& problem, Factorization method)
      : a_(SparseMatrix<double>::from_triplets(context_, problem.size, problem.size, problem.triplets)),
        solver_(context_, {.method = method}) {}

  void analyze() override { solver_.analyze(a_); }
  Eigen::VectorXd step(const Eigen::VectorXd& b) override {
    try {
      return solver_.factorize(a_).ok() ? solver_.solve(b) : Eigen::VectorXd();
    } catch (const NumericalError&) {
      return {};
    }
  }

 private:
  Context context_;
  SparseMatrix<double> a_;
  DirectSolver<double> solver_;
};

/// In seconds. Infinite for a solver that failed.
struct Times {
  double step = INFINITY;   ///< To factorize and solve.
  double first = INFINITY;  ///< The same with the analysis.
};

/// The median of at least three runs, and of more while they are quick.
double median_seconds(const std::function<void()>& work) {
  constexpr double enough_seconds = 0.03;
  std::vector<double> times;
  for (double total = 0; times.size() < 3 || total < enough_seconds; total += times.back()) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// The process ends after this many seconds, or never if they are 0.
void set_alarm(double seconds) {
  const auto microseconds = static_cast<std::int64_t>(1e6 * seconds);
  const itimerval timer{.it_value = {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

/// A peer can take hours on a shape that does not suit it, so its first run has a limit.
Times measure(Contender& solver, const Problem& problem, double most_seconds) {
  constexpr double largest_backward_error = 1e-10;
  const Eigen::VectorXd b = problem.times(problem.right_hand_side());
  set_alarm(most_seconds);
  solver.analyze();
  const Eigen::VectorXd x = solver.step(b);
  set_alarm(0);
  if (x.size() != b.size()) return {};
  const double size = problem.to_eigen().coeffs().abs().maxCoeff() * x.norm() + b.norm();
  if (!x.allFinite() || !((problem.times(x) - b).norm() <= largest_backward_error * size)) return {};
  const auto first = [&] {
    solver.analyze();
    solver.step(b);
  };
  return {median_seconds([&] { solver.step(b); }), median_seconds(first)};
}

/// Runs `work` in a process of its own. If that dies, the times are infinite.
Times run_apart(const std::function<Times()>& work) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot start a process");
  if (child == 0) {
    const Times result = work();
    _exit(write(ends[1], &result, sizeof result) == sizeof result ? 0 : 1);
  }
  close(ends[1]);
  Times result;
  if (read(ends[0], &result, sizeof result) != sizeof result) result = {};
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return result;
}

/// The best time of the peers, and whose it is.
struct Best {
  double seconds = INFINITY;
  std::string name = "none";

  void offer(double other_seconds, const std::string& other_name) {
    if (other_seconds < seconds) *this = {other_seconds, other_name};
  }
};

/// One column of speeds, as a peer's time over Lacuna's.
class Speeds {
 public:
  void print(double own, const Best& best) {
    std::printf(" %.4g | %.4g %s |", 1e3 * own, 1e3 * best.seconds, best.name.c_str());
    if (std::isfinite(best.seconds)) ratios_.push_back(best.seconds / own);
    std::printf(std::isfinite(best.seconds) ? " %.2f |" : " |", best.seconds / own);
  }

  void summarize(const char* name) const {
    if (ratios_.empty()) return;
    double sum = 0;
    for (const double ratio : ratios_) sum += std::log(ratio);
    std::printf("\n%s: geometric mean %.2f, least %.2f\n", name, std::exp(sum / std::ssize(ratios_)),
                std::ranges::min(ratios_));
  }

 private:
  std::vector<double> ratios_;
};

void print_row(const DirectWorkload& workload, bool with_peers, Speeds& steps, Speeds& firsts) {
  const Problem problem = workload.make();
  const auto own = run_apart([&] {
    LacunaContender solver(problem, workload.method);
    return measure(solver, problem, 0);
  });
  const char* method = std::array{"LLT", "LDLT", "LU"}.at(static_cast<int>(workload.method));
  std::printf("| `%s` | %d | %s |", workload.name.c_str(), problem.size, method);
  if (!std::isfinite(own.step)) return static_cast<void>(std::puts(" not solved | | | | | |"));
  Best step;
  Best first;
  for (const Peer& peer : with_peers ? peers_for(workload.method) : std::vector<Peer>()) {
    const Times times = run_apart([&] { return measure(*peer.make(problem), problem, 0.1 + 8 * own.first); });
    step.offer(times.step, peer.name);
    first.offer(times.first, peer.name);
  }
  steps.print(own.step, step);
  firsts.print(own.first, first);
  std::puts("");
  std::fflush(stdout);
}

/// Adds a file's matrix with the cheapest method that applies, unless it is not real and square.
void add_file(std::vector<DirectWorkload>& workloads, const std::filesystem::path& path) try {
  Context context({.threads = 1});  // a process with threads cannot fork
  const auto a = read_matrix_market(context, path);
  if (a.rows() != a.columns()) return;
  Factorization method = a.is_symmetric() ? Factorization::llt : Factorization::lu;
  if (method == Factorization::llt && !DirectSolver<double>(context, {method}).compute(a).ok()) {
    method = Factorization::ldlt;
  }
  Problem problem{a.rows()};
  const Eigen::SparseMatrix<double> columns = a.to_eigen();
  for (int column = 0; column < columns.cols(); ++column) {
    for (Eigen::SparseMatrix<double>::InnerIterator entry(columns, column); entry; ++entry) {
      problem.triplets.emplace_back(entry.index(), column, entry.value());
    }
  }
  workloads.push_back({path.stem(), method, [problem] { return problem; }});
} catch (const FileError& error) {
  std::cerr << "left out: " << error.what() << '\n';
}

std::vector<DirectWorkload> choose_workloads(std::vector<std::string> names) {
  std::vector<DirectWorkload> workloads = shape_workloads();
  if (!names.empty())
    std::erase_if(workloads, [&](const auto& shape) { return std::erase(names, shape.name) == 0; });
  else if (const char* data = std::getenv("LACUNA_TEST_DATA")) {
    for (const auto& file : std::filesystem::directory_iterator(std::filesystem::path(data) / "matrices")) {
      if (file.path().extension() == ".mtx") names.push_back(file.path());
    }
    std::ranges::sort(names);
  }
  for (const std::string& name : names) add_file(workloads, name);
  return workloads;
}

}  // namespace
}  // namespace lacuna::bench

int main(int count, char** arguments) try {
  using namespace lacuna::bench;
  std::vector<std::string> names(arguments + 1, arguments + count);
  const bool with_peers = std::erase(names, "--no-peers") == 0;
  const std::vector<DirectWorkload> workloads = choose_workloads(names);
  std::puts("| Matrix | Unknowns | Method | Step, ms | Best peer | Speed | With analysis, ms | Best peer | Speed |");
  std::puts("|---|---|---|---|---|---|---|---|---|");
  Speeds steps;
  Speeds firsts;
  for (const DirectWorkload& workload : workloads) print_row(workload, with_peers, steps, firsts);
  steps.summarize("Step");
  firsts.summarize("With analysis");
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
