#include "codegen/autodiff/tangent.hpp"

#include "codegen/autodiff/extrema.hpp"
#include "codegen/autodiff/forwarder.hpp"
#include "codegen/autodiff/guards.hpp"
#include "codegen/autodiff/perturbations.hpp"
#include "codegen/autodiff/replayer.hpp"
#include "codegen/autodiff/vocabulary.hpp"
#include "codegen/passes/contention.hpp"
#include "codegen/passes/tidy.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

Activity find_activity(const Function& kernel, const Bindings& bindings, bool is_constant) {
  return {kernel, kernel.body, [&bindings, is_constant](const Instruction& each) {
            return !is_constant &&
                   (each.op == Op::restore || (each.op == Op::load && bindings.has_tangent(each.attributes.resource)));
          }};
}

/// Forward mode for a whole kernel, along the one direction that the tangents of its resources give.
class TangentBuilder : public Forwarder {
 public:
  TangentBuilder(const Function& kernel, Builder& builder, Bindings& bindings, const TangentOptions& options)
      : Forwarder(kernel, kernel.body, builder, {}, find_activity(kernel, bindings, options.is_constant), 1,
                  options.order),
        bindings_(bindings),
        memory_(builder, bindings.signature()) {
    is_forward_mode_ = true;
  }

 private:
  Values rewrite_effect(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op)) return rewrite_parallel(instruction);
    if (instruction.op == Op::save || instruction.op == Op::restore) return rewrite_saved(instruction);
    Values results = copy(instruction);
    if (instruction.op == Op::reduce) {
      const auto sum = sums_.find(instruction.attributes.immediate);
      if (sum != sums_.end()) loop_->reduce(sum->second, tangents(instruction.operands)[0]);
    } else if (is_access(instruction.op) && bindings_.has_tangent(instruction.attributes.resource)) {
      differentiate_access(instruction);
    }
    return results;
  }

  void differentiate_access(const Instruction& access) {
    const Signature& signature = bindings_.signature();
    const bool adds = access.op == Op::append || (access.op == Op::atomic && access.attributes.combiner == Op::add);
    if (access.op != Op::store && !active_.any_of(adds ? access.operands : access.results)) return;
    const Attributes place{.resource = bindings_.tangent(access.attributes.resource),
                           .passive = access.attributes.passive};
    const Values coordinates = mapped(coordinates_of(access, signature));
    if (access.op == Op::load)
      return set_tangents(access.results, memory_.load(place.resource, coordinates, /*passive=*/true));
    memory_.write(access.op, place, coordinates, tangents(components_of(access, signature)));
  }

  /// Each column of the saved table becomes two, for the value and its tangent.
  Values rewrite_saved(const Instruction& instruction) {
    const Value row = mapped(instruction.operands[0]);
    const std::int64_t column = 2 * instruction.attributes.immediate;
    if (instruction.op == Op::save) {
      builder_.add({Op::save, {row, tangents({&instruction.operands[1], 1})[0]}, {.immediate = column + 1}});
      return builder_.add({Op::save, mapped(instruction.operands), {.immediate = column}});
    }
    const std::vector<Type> types = source_.types_of(instruction.results);
    if (active_(instruction.result()))
      set_tangents(instruction.results, builder_.add({Op::restore, {row}, {.immediate = column + 1}}, types));
    return builder_.add({Op::restore, {row}, {.immediate = column}}, types);
  }

  Values rewrite_parallel(const Instruction& loop) {
    loop_.emplace(builder_, loop, mapped(loop.operands));
    loop_->attributes().is_checked = loop.attributes.is_checked;
    for (std::size_t index = 0; index < loop.results.size(); ++index) {
      loop_->add_result(loop.attributes.reductions[index], source_.type(loop.results[index]));
    }
    for (int index = 0; index < std::ssize(loop.results); ++index) {
      if (active_(loop.results[index])) sums_[index] = loop_->add_result(Op::add, source_.type(loop.results[index]));
    }
    Values results = loop_->build([&](const Values& cell) { inline_region(loop.regions[0], cell); });
    for (const auto& [index, sum] : std::exchange(sums_, {}))
      set_tangents({&loop.results[index], 1}, {&results[sum], 1});
    return results;
  }

  Bindings& bindings_;
  Memory memory_;

  // The state of the parallel loop that is being rewritten.
  std::optional<ParallelLoop> loop_;
  std::map<std::int64_t, int> sums_;  // for each active result, the position of its tangent
};

}  // namespace

Function make_tangent(const Function& kernel, Bindings& bindings, const TangentOptions& options) {
  const Signature& signature = bindings.signature();
  Function prepared = passes::tidy(passes::remove_contention(kernel, signature, passes::Atomics::nonlinear), signature);
  refuse_active_fetches(prepared, bindings, find_activity(prepared, bindings, options.is_constant),
                        &Bindings::has_tangent);
  prepared = restate_extrema(
      prepared, bindings, find_activity(prepared, bindings, options.is_constant),
      [&](int resource) { return bindings.has_tangent(resource); }, options.order);
  choose_perturbations(prepared.body, /*is_differentiated_again=*/false);
  Builder builder;
  Function tangent = TangentBuilder(prepared, builder, bindings, options).run();
  remove_dead_columns(tangent);
  return passes::tidy(std::move(tangent), signature);
}

}  // namespace lacuna::detail::autodiff
