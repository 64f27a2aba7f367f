#include "solvers/interfaces/c_calls.hpp"

#include <lacuna/core/version.hpp>

namespace lacuna::detail::c {
namespace {

/// Of a fixed size, so that reporting a lack of memory needs none.
thread_local std::array<char, 1024> last_error{};

lacuna_status noted(const char* message, lacuna_status status) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

lacuna_status code_of(Status status) {
  switch (status) {
    case Status::not_finite: return LACUNA_NOT_FINITE;
    case Status::not_symmetric: return LACUNA_NOT_SYMMETRIC;
    case Status::not_positive_definite: return LACUNA_NOT_POSITIVE_DEFINITE;
    case Status::singular: return LACUNA_SINGULAR;
    case Status::unstable: return LACUNA_UNSTABLE;
    case Status::not_converged: return LACUNA_NOT_CONVERGED;
    case Status::stagnated: return LACUNA_STAGNATED;
    case Status::breakdown: return LACUNA_BREAKDOWN;
    case Status::incompatible: return LACUNA_INCOMPATIBLE;
    case Status::rank_deficient: return LACUNA_RANK_DEFICIENT;
    case Status::missed_eigenvalue: return LACUNA_MISSED_EIGENVALUE;
    default: return LACUNA_INTERNAL_ERROR;
  }
}

}  // namespace

lacuna_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return noted(failure.what(), code_of(failure.status()));
  } catch (const UsageError& error) {
    return noted(error.what(), LACUNA_USAGE_ERROR);
  } catch (const MemoryError& error) {
    return noted(error.what(), LACUNA_MEMORY_ERROR);
  } catch (const NumericalError& error) {
    return noted(error.what(), LACUNA_NUMERICAL_ERROR);
  } catch (const FileError& error) {
    return noted(error.what(), LACUNA_FILE_ERROR);
  } catch (const DeviceError& error) {
    return noted(error.what(), LACUNA_DEVICE_ERROR);
  } catch (const std::bad_alloc&) {
    return noted("the system ran out of memory", LACUNA_MEMORY_ERROR);
  } catch (const std::length_error&) {
    return noted("an array is larger than any memory", LACUNA_MEMORY_ERROR);
  } catch (const std::exception& error) {
    return noted(error.what(), LACUNA_INTERNAL_ERROR);
  } catch (...) {
    return noted("an unknown exception was thrown", LACUNA_INTERNAL_ERROR);
  }
}

}  // namespace lacuna::detail::c

const char* lacuna_version() { return lacuna::version(); }

const char* lacuna_last_error() { return lacuna::detail::c::last_error.data(); }

lacuna_status lacuna_context_create(const lacuna_context_options* options, lacuna_context** context) {
  using namespace lacuna;
  return detail::c::create(context, [&] {
    const lacuna_context_options chosen = options != nullptr ? *options : lacuna_context_options{};
    return lacuna_context{
        std::make_shared<Context>(ContextOptions{.device = chosen.use_cuda != 0 ? Device::cuda : Device::cpu,
                                                 .threads = chosen.threads,
                                                 .memory_limit = chosen.memory_limit})};
  });
}

void lacuna_context_destroy(lacuna_context* context) { delete context; }
