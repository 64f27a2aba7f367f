// A sweep over a distributed tree is one loop, of which each rank runs a part. Its result would depend on the partition
// unless all ranks gave it the same inputs. So would that of serial code that changes the tree. This finds those
// inputs, by a backward slice. Whatever only a range loop or a read uses is left out, and may be each rank's own.
//
//     for n in 0..count: mass[cell(x[n])] += m          the inputs for the tree of `mass` are `dt` and `gravity`,
//     for p in mass: v[p] += dt * gravity[0]            and not `count`, `x` or `m`
#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::reach {

struct CommonInputs {
  struct Number {
    int position;  ///< among the launch's numbers
    Type type;
  };

  std::vector<Number> numbers;  ///< in the order of their use
  std::set<int> read;           ///< resources
  std::set<int> measured;       ///< resources whose extents are used
  /// The instructions, with nothing in them that depends on the rest of the kernel.
  std::vector<std::int64_t> code;
};

/// For each of the launch's trees, by its position.
std::vector<CommonInputs> find_common_inputs(ir::Function kernel, const Signature& signature);

}  // namespace lacuna::detail::reach
