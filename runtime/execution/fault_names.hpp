#pragma once

#include <lacuna/core/error.hpp>

#include "runtime/trace/arguments.hpp"
#include "runtime/values/fault.hpp"

namespace lacuna::detail {

/// A MemoryError whose message already names a kernel. On a GPU, that kernel may be earlier than the launch that
/// throws.
class NamedMemoryError : public MemoryError {
  using MemoryError::MemoryError;
};

/// The names that the error message for a launch's fault needs. This keeps no resource alive, and can outlive the
/// launch.
class FaultNames {
 public:
  explicit FaultNames(const Arguments& arguments);
  /// Appends to `key` enough to tell these names from those of another launch of the same code, without formatting
  /// them.
  static void identify(const Arguments& arguments, std::string& key);

  [[noreturn]] void throw_for(const Fault& fault) const;

 private:
  struct Subject {
    std::string description;
    int axes;
    std::string bounds;  ///< empty unless the resource is in a tree
    int capacity;        ///< of the lists, if the resource holds their lengths
  };

  std::string kernel_;
  std::vector<std::string> places_;  // the kernel's description at each source location
  std::vector<Subject> subjects_;
  std::vector<std::string> messages_;
};

}  // namespace lacuna::detail
