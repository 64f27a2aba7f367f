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
    if (instruction.op == Op::load) {
      const Attributes& place = instruction.attributes;
      Values& loaded = loads_[{place.resource, place.passive, mapped(instruction.operands)}];
      if (loaded.empty()) loaded = copy(instruction);
      return loaded;
    }
    // A loop may be waiting for another iteration's write.
    if (is_loop(instruction.op))
      std::erase_if(loads_, [&](const auto& load) { return !accesses_->is_read_only(std::get<0>(load.first)); });
    if (instruction.regions.empty()) {
      forget_what_changes(instruction);
      return copy(instruction);
    }
    Values results = copy(instruction, [&](const Region& region, const Values& arguments) {
      const auto outside = loads_;
      Values yields = inline_region(region, arguments);
      loads_ = outside;
      return yields;
    });
    walk(instruction, [&](const Instruction& inner) { forget_what_changes(inner); });
    if (is_parallel_loop(instruction.op)) accesses_.reset();
    return results;
  }

  void forget_what_changes(const Instruction& instruction) {
    if (!is_write(instruction.op)) return;
    const int written = instruction.attributes.resource;
    loads_.erase(loads_.lower_bound({written, false, {}}), loads_.lower_bound({written + 1, false, {}}));
  }

  const Signature& signature_;
  std::optional<LoopAccesses> accesses_;
  std::map<std::tuple<int, bool, Values>, Values> loads_;  // those whose results are in scope
};

}  // namespace

Function share_loads(const Function& kernel, const Signature& signature) { return LoadSharer(kernel, signature).run(); }

}  // namespace lacuna::detail::passes
