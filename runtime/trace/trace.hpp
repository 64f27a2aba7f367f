#pragma once

#include "runtime/trace/arguments.hpp"
#include "runtime/trace/records.hpp"

namespace lacuna::detail {

/// The result of running a kernel's lambda. The records and the signature determine the code, which runs on the
/// arguments.
struct Trace {
  Records records;
  Arguments arguments;
  /// `Arguments::encode_signature`, as of the last `seal`.
  std::vector<std::int32_t> signature;

  /// Call this once all the data is bound.
  void seal() {
    signature.clear();
    arguments.encode_signature(signature);
  }
};

}  // namespace lacuna::detail
