#include "codegen/passes/share_loads.hpp"

#include "codegen/analysis/accesses.hpp"
#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

class LoadSharer : public Rewriter {
 public:
  LoadSharer(const Function& kernel, const Signature& signature) : Rewriter(kernel), signature_(signature) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op)) accesses_.emplace(source_, instruction, signature_);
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

  const Signature& signature_;
  std::optional<LoopAccesses> accesses_;
  std::map<std::tuple<int, bool, Values>, Values> loads_;  // those whose results are in scope
};

}  // namespace

Function share_loads(const Function& kernel, const Signature& signature) { return LoadSharer(kernel, signature).run(); }

}  // namespace lacuna::detail::passes
