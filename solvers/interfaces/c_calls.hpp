// What the functions of the C interface share.
#pragma once

#include <optional>

#include <lacuna/lacuna.h>
#include <lacuna/solvers/status.hpp>
#include <lacuna/sparse/sparse_matrix.hpp>

#include "core/fail.hpp"

/// Each object shares its context, so that C can destroy them in any order.
struct lacuna_context {
  std::shared_ptr<lacuna::Context> context;
};

struct lacuna_matrix {
  std::shared_ptr<lacuna::Context> context;
  lacuna::SparseMatrix<double> matrix;
  /// What the matrix was made from, unless that was a file.
  std::optional<std::vector<Eigen::Triplet<double>>> entries{};
};

namespace lacuna::detail::c {

/// A status that is not ok, on its way out of a call.
class Failure : public std::runtime_error {
 public:
  Failure(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

void require_ok(const auto& report) {
  if (!report.ok()) throw Failure(report.status, report.message);
}

/// For a `catch` block. Keeps the message for lacuna_last_error.
lacuna_status status_of_exception() noexcept;

/// Does the work of a call, and turns what it throws into a status.
template <class Work>
lacuna_status call(const Work& work) noexcept {
  try {
    work();
    return LACUNA_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) fail("{} is NULL", name);
  return *pointer;
}

/// An empty array may be NULL.
template <class T>
std::span<T> given(T* pointer, std::int64_t count, const char* name) {
  if (count < 0) fail("{} cannot have {} entries", name, count);
  return {count == 0 ? pointer : &given(pointer, name), static_cast<std::size_t>(count)};
}

template <class T>
auto given_columns(T* pointer, int rows, int count, const char* name) {
  using Matrix = std::conditional_t<std::is_const_v<T>, const Eigen::MatrixXd, Eigen::MatrixXd>;
  if (count < 0) fail("count is {}; it cannot be negative", count);
  return Eigen::Map<Matrix>(given(pointer, std::int64_t{rows} * count, name).data(), rows, count);
}

/// Sets `*result` to a new object with the value of `make()`, or to NULL.
template <class Object, class Make>
lacuna_status create(Object** result, const Make& make) noexcept {
  return call([&] {
    given(result, "the place for the result") = nullptr;
    *result = std::make_unique<Object>(make()).release();
  });
}

}  // namespace lacuna::detail::c
