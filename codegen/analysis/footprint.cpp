#include "codegen/analysis/footprint.hpp"

#include "codegen/analysis/accesses.hpp"

namespace lacuna::detail::passes {

Footprint find_footprint(const ir::Function& kernel, const Signature& signature) {
  Footprint footprint(signature.list.size());
  for (const ir::Instruction& outer : kernel.body.body) {
    std::optional<LoopAccesses> accesses;
    if (ir::is_parallel_loop(outer.op)) accesses.emplace(kernel, outer, signature);
    walk(outer, [&](const ir::Instruction& access) {
      if (!ir::is_access(access.op) && access.op != Op::for_each) return;
      const int resource = access.attributes.resource;
      ResourceUse& use = footprint[resource];
      use.loads |= access.op == Op::load || ir::takes_turns(access.op) || is_general_update(access);
      use.tests |= access.op == Op::is_active || access.op == Op::for_each;
      use.stores |= access.op == Op::store || access.op == Op::fetch || is_general_update(access);
      use.writes |= ir::is_write(access.op) || access.op == Op::append;
      use.deactivates |= access.op == Op::deactivate;
      if (!ir::is_write(access.op) || !signature[resource].is_in_tree()) return;
      const bool is_sparse = signature.structure(resource).decider_of(signature[resource].node) != 0;
      use.activates |=
          is_sparse && (accesses ? accesses->may_activate(accesses->of(access)) : !access.attributes.passive);
    });
  }
  return footprint;
}

}  // namespace lacuna::detail::passes
