// MKL's Pardiso. It is loaded as the program runs, from the file that LACUNA_MKL names, so building needs no MKL.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "bench/linalg/problems.hpp"

namespace lacuna::bench {

class Pardiso {
 public:
  /// The path of libmkl_rt.so, or null.
  static const char* library_path() { return std::getenv("LACUNA_MKL"); }

  Pardiso(const Problem& problem, Factorization method) : a_(problem.to_eigen()), type_(type_for(method)) {
    if (method != Factorization::lu) a_ = Matrix(a_.triangularView<Eigen::Upper>());
    // Pardiso wants the whole diagonal to be stored.
    Matrix identity(problem.size, problem.size);
    identity.setIdentity();
    a_ += 0.0 * identity;
    function<void(void**, const int*, int*)>("pardisoinit")(handle_.data(), &type_, settings_.data());
    settings_[ordering] = parallel_dissection;
    settings_[counts_from_zero] = 1;
  }
  Pardiso(const Pardiso&) = delete;
  Pardiso& operator=(const Pardiso&) = delete;
  ~Pardiso() { run(Job::release); }

  void analyze() { run(Job::analyze); }
  bool factorize() { return run(Job::factorize); }
  Eigen::VectorXd solve(Eigen::VectorXd b) {
    Eigen::VectorXd x = Eigen::VectorXd::Zero(b.size());
    run(Job::solve, b.data(), x.data());
    return x;
  }

 private:
  using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  using Entry = void(void** handle, const int* factors, const int* factor, const int* type, const int* job,
                     const int* size, const void* values, const int* offsets, const int* columns, int* permutation,
                     const int* right_hand_sides, int* settings, const int* verbosity, void* b, void* x, int* error);
  enum class Job { release = -1, analyze = 11, factorize = 22, solve = 33 };

  // Places among the settings, and a value.
  static constexpr int ordering = 1;
  static constexpr int counts_from_zero = 34;
  static constexpr int parallel_dissection = 3;

  static int type_for(Factorization method) {
    return method == Factorization::lu ? 11 : method == Factorization::llt ? 2 : -2;
  }

  template <class Function>
  static Function* function(const char* name) {
    static void* const library = dlopen(library_path(), RTLD_NOW);
    void* const address = library != nullptr ? dlsym(library, name) : nullptr;
    if (address == nullptr) throw std::runtime_error("LACUNA_MKL must be the path of libmkl_rt.so");
    return reinterpret_cast<Function*>(address);
  }

  bool run(Job job, double* b = nullptr, double* x = nullptr) {
    const int one = 1;
    const int silent = 0;
    const auto phase = static_cast<int>(job);
    const auto size = static_cast<int>(a_.rows());
    int error = 0;
    entry_(handle_.data(), &one, &one, &type_, &phase, &size, a_.valuePtr(), a_.outerIndexPtr(), a_.innerIndexPtr(),
           nullptr, &one, settings_.data(), &silent, b, x, &error);
    return error == 0;
  }

  Entry* entry_ = function<Entry>("pardiso");
  Matrix a_;
  int type_;
  std::array<void*, 64> handle_{};
  std::array<int, 64> settings_{};
};

}  // namespace lacuna::bench
