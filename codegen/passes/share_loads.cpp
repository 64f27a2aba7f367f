#include "codegen/passes/share_loads.hpp"

#include "codegen/ir/rewriter.hpp"
#include "codegen/passes/accesses.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

class LoadSharer : public Rewriter {
 public:
  LoadSharer(const Function& kernel, const Resources& resources) : Rewriter(kernel), resources_(resources) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op)) accesses_.emplace(source_, instruction, resources_);
    if (!accesses_) return copy(instruction);
    if (instruction.op == Op::load && accesses_->is_read_only(instruction.attributes.resource)) {
      const Attributes& place = instruction.attributes;
      Values& loaded = loads_[{place.resource, place.passive, mapped(instruction.operands)}];
      if (loaded.empty()) loaded = copy(instruction);
      return loaded;
    }
    if (instruction.regions.empty()) return copy(instruction);
    Values results = copy(instruction, [&](const Region& region, const Values& arguments) {
      const auto outside = loads_;
      Values yields = inline_region(region, arguments);
      loads_ = outside;
      return yields;
    });
    if (is_parallel_loop(instruction.op)) accesses_.reset();
    return results;
  }

  const Resources& resources_;
  std::optional<LoopAccesses> accesses_;
  std::map<std::tuple<int, bool, Values>, Values> loads_;  // those whose results are in scope
};

}  // namespace

Function share_loads(const Function& kernel, const Resources& resources) { return LoadSharer(kernel, resources).run(); }

}  // namespace lacuna::detail::passes
