// The inputs that all ranks must give a kernel alike (codegen/reach/common_inputs.hpp). One hash of them all rides on a
// meeting that the ranks hold anyway. Only if it differs do they compare the inputs one by one.
#pragma once

#include "codegen/reach/common_inputs.hpp"
#include "distributed/ranks/communicator.hpp"
#include "runtime/module/compiled_kernel.hpp"
#include "runtime/trace/trace.hpp"

namespace lacuna::detail::distributed {

/// For each of a launch's trees.
using InputsByTree = std::vector<reach::CommonInputs>;

/// Finds which of a kernel's numbers all ranks must agree on. Each rank compiles in those that it has not seen change,
/// so only the trace can tell.
void study_trace(const CompiledKernel& kernel, const Trace& trace);

class CommonValues {
 public:
  explicit CommonValues(const Arguments& arguments) : arguments_(arguments) {}

  /// The code and the numbers of the whole kernel.
  void add_numbers(const CompiledKernel& traced);
  /// The data of one stage. Gives the resources that it leaves out, because an earlier stage may change them.
  [[nodiscard]] std::set<int> add_data(const InputsByTree& inputs, std::span<const Footprint* const> earlier);
  /// An array or a part of an ordinary tree, as it is now.
  void add_contents(int resource);

  [[nodiscard]] std::uint64_t hash() const;

  /// Collective. Call this if the hashes differ. It throws UsageError, unless the only cause is that one rank's
  /// compiler has proved an input unused.
  void refuse_difference(Communicator& ranks) const;

 private:
  struct Key {
    enum class Kind { code, number, contents, extents };

    Kind kind;
    int subject;  ///< a tree for the first two kinds, and otherwise a resource
    int number = 0;

    auto operator<=>(const Key&) const = default;
  };

  struct Common {
    std::uint64_t bits;
    Type type{};  ///< of a number
  };

  [[nodiscard]] bool is_distributed(int tree) const;
  [[nodiscard]] std::string name_of(const Key& key) const;

  const Arguments& arguments_;
  std::map<Key, Common> values_;
};

/// Adds the node's active cells, and the values of some of its fields.
void add_cells(Fingerprint& fingerprint, TreeStorage& tree, int node, std::span<const int> fields);

}  // namespace lacuna::detail::distributed
