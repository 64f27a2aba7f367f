#include "codegen/launch/derived_kernels.hpp"

#include <ranges>

#include "codegen/autodiff/choices.hpp"
#include "codegen/autodiff/hazards.hpp"
#include "codegen/autodiff/kinks/find_ties.hpp"
#include "codegen/autodiff/kinks/settle_ties.hpp"
#include "codegen/ir/printer.hpp"
#include "codegen/launch/changes.hpp"
#include "codegen/passes/contention.hpp"
#include "codegen/passes/pipeline.hpp"
#include "codegen/passes/rules.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {

using autodiff::Bindings;

/// What has been derived from one kernel.
struct Derivations {
  static Derivations& of(const CompiledKernel& kernel) {
    if (!kernel.derivations) kernel.derivations = std::make_shared<Derivations>();
    return *kernel.derivations;
  }

  std::map<std::vector<std::int32_t>, std::unique_ptr<DerivedKernels::Derived>> by_options;
  std::optional<autodiff::Flow> flow;
  std::optional<autodiff::WrittenRanges> written_ranges;
};

namespace {

autodiff::Inputs differentiable_resources(const Bindings& bindings) {
  autodiff::Inputs inputs;
  for (int index = 0; index < std::ssize(bindings.resources().list); ++index) {
    if (bindings.has_gradient(index) || bindings.has_tangent(index)) inputs.resources.insert(index);
  }
  return inputs;
}

}  // namespace

/// Nothing is locked while it is made, as that allocates. Two threads may then make the same, and the first one's
/// stays.
const DerivedKernels::Derived& DerivedKernels::find(const CompiledKernel& parent, Bindings& bindings, Options options,
                                                    const std::function<void(Derived&)>& make) {
  options.push_back(-1);
  std::ranges::copy(bindings.signature(), std::back_inserter(options));
  std::unique_lock lock(mutex_);
  auto& known = Derivations::of(parent).by_options;
  if (const auto found = known.find(options); found != known.end()) {
    const Derived& derived = *found->second;
    lock.unlock();
    for (const autodiff::Binding& binding : derived.bindings) bindings.add(binding);
    return derived;
  }
  lock.unlock();
  auto derived = std::make_unique<Derived>();
  const auto before = std::ssize(bindings.added());
  try {
    make(*derived);
  } catch (const UsageError& error) {
    fail("{}: {}", bindings.trace().describe(), error.what());
  }
  derived->bindings.assign(bindings.added().begin() + before, bindings.added().end());
  for (CompiledKernel& kernel : derived->kernels) kernel.traced = parent.traced;
  lock.lock();
  return *known.try_emplace(std::move(options), std::move(derived)).first->second;
}

const std::deque<CompiledKernel>& DerivedKernels::stages(const CompiledKernel& kernel, Bindings& bindings) {
  const auto make = [&](Derived& derived) {
    for (ir::Function& stage : split_into_stages(kernel.function, bindings))
      derived.kernels.emplace_back(std::move(stage), bindings.resources());
  };
  return find(kernel, bindings, {of_stages}, make).kernels;
}

const DerivedKernels::Derived& DerivedKernels::adjoint(const CompiledKernel& stage, Bindings& bindings,
                                                       const autodiff::AdjointOptions& options) {
  Options words{of_adjoint, options.is_constant, options.is_differentiated_again};
  words.insert(words.end(), options.zero_gradients.begin(), options.zero_gradients.end());
  return find(stage, bindings, std::move(words), [&](Derived& derived) {
    derived.adjoint = make_adjoint(stage.function, bindings, options);
    derived.kernels.emplace_back(std::move(derived.adjoint.function), bindings.resources());
    if (derived.adjoint.survey) derived.kernels.emplace_back(std::move(*derived.adjoint.survey), bindings.resources());
  });
}

const CompiledKernel& DerivedKernels::tangent(const CompiledKernel& kernel, Bindings& bindings,
                                              const autodiff::TangentOptions& options) {
  const auto make = [&](Derived& derived) {
    ir::Function tangent = make_tangent(kernel.function, bindings, options);
    derived.kernels.emplace_back(std::move(tangent), bindings.resources());
  };
  return find(kernel, bindings, {of_tangent, options.is_constant, static_cast<int>(options.order)}, make)
      .kernels.front();
}

const DerivedKernels::Derived& DerivedKernels::tie_search(const CompiledKernel& stage, Bindings& bindings,
                                                          autodiff::Order order) {
  return find(stage, bindings, {of_ties, static_cast<int>(order)}, [&](Derived& derived) {
    const autodiff::Kinks kinks(stage.function, differentiable_resources(bindings));
    derived.may_need_settling = may_need_settling(kinks, order);
    if (!derived.may_need_settling) return;
    ir::Function search = flag_ties(kinks, order, bindings.scalar(ir::Type::i32));
    const autodiff::Hazards hazards = autodiff::find_hazards(stage.function.body, bindings.resources());
    const auto is_stale = [&](const ir::Instruction& read) {
      return (read.op == Op::load || read.op == Op::is_active) && hazards.rereads_from(read.attributes.resource);
    };
    if (!any_instruction(search.body, is_stale)) derived.kernels.emplace_back(std::move(search), bindings.resources());
  });
}

const CompiledKernel& DerivedKernels::with_ties_settled(const CompiledKernel& stage, Bindings& bindings,
                                                        autodiff::Order order) {
  const auto make = [&](Derived& derived) {
    using autodiff::Settling;
    const auto settling = order == autodiff::Order::first ? Settling::first_derivative : Settling::second_along_tangent;
    ir::Function settled = settle_ties(stage.function, differentiable_resources(bindings), settling);
    derived.kernels.emplace_back(passes::tidy(std::move(settled), bindings.resources()), bindings.resources());
  };
  return find(stage, bindings, {of_settled, static_cast<int>(order)}, make).kernels.front();
}

const CompiledKernel& DerivedKernels::guarded(const CompiledKernel& kernel, Bindings& bindings,
                                              std::optional<autodiff::RaceChecks> checks, bool in_order) {
  const auto make = [&](Derived& derived) {
    ir::Function guarded = kernel.function;
    const bool is_checked = checks && guard_stores(guarded, bindings, *checks);
    if ((in_order && autodiff::order_turns(guarded)) || is_checked)
      derived.kernels.emplace_back(std::move(guarded), bindings.resources());
  };
  const Derived& derived =
      find(kernel, bindings, {of_guarded, checks ? 1 + static_cast<int>(*checks) : 0, in_order}, make);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): kernels live in the cache
  return derived.kernels.empty() ? kernel : derived.kernels.front();
}

const CompiledKernel& DerivedKernels::checked(const CompiledKernel& kernel, Bindings& bindings) {
  const auto make = [&](Derived& derived) {
    // On a GPU each further loop is a launch, and atomics do not hold up a thread as they do on a CPU.
    const bool may_rehearse = !bindings.trace().context().gpu();
    ir::Function checked = passes::add_race_checks(kernel.function, bindings.resources(), bindings, may_rehearse);
    derived.kernels.emplace_back(std::move(checked), bindings.resources());
  };
  return find(kernel, bindings, {of_checked}, make).kernels.front();
}

const CompiledKernel& DerivedKernels::hashing_choices(const CompiledKernel& kernel, Bindings& bindings) {
  const Derived& derived = find(kernel, bindings, {of_choices}, [&](Derived& made) {
    if (std::optional<ir::Function> hashing = autodiff::hash_choices(kernel.function, bindings))
      made.kernels.emplace_back(std::move(*hashing), bindings.resources());
  });
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): kernels live in the cache
  return derived.kernels.empty() ? kernel : derived.kernels.front();
}

const autodiff::WrittenRanges& DerivedKernels::written_ranges(const CompiledKernel& kernel) {
  const std::scoped_lock lock(mutex_);
  std::optional<autodiff::WrittenRanges>& ranges = Derivations::of(kernel).written_ranges;
  return ranges ? *ranges : ranges.emplace(kernel.function);
}

const autodiff::Flow& DerivedKernels::flow(const CompiledKernel& kernel, const ir::Resources& resources) {
  const std::scoped_lock lock(mutex_);
  std::optional<autodiff::Flow>& flow = Derivations::of(kernel).flow;
  return flow ? *flow : flow.emplace(autodiff::find_flow(kernel.function, resources));
}

std::vector<Datum> gradients_of(const ir::Resources& resources) {
  std::vector<Datum> gradients(resources.list.size());
  for (int index = 0; index < std::ssize(gradients); ++index) {
    const ir::Resource& resource = resources[index];
    const std::shared_ptr<ArrayState> array = datum_of(resources, index).array;
    if (array && array->has_gradient()) gradients[index].array = array->gradient();
    if (!resource.is_in_tree()) continue;
    const std::vector<FieldInfo>& fields = resources.structure(index).fields;
    const int field = resource.field >= 0 ? fields[resource.field].gradient : -1;
    if (field >= 0 || (resource.field < 0 && std::ranges::count(fields, Role::gradient, &FieldInfo::role) > 0)) {
      gradients[index] = {{}, resources.trees[resource.tree], field};
    }
  }
  return gradients;
}

std::string derivative_listing(const ir::Function& kernel, const Trace& trace, Listing form) {
  std::string text;
  const auto add = [&](std::string_view title, const Trace& derived, const ir::Function& function) {
    const ir::Resources& resources = derived.resources();
    for (int index = 0; index < std::ssize(resources.list); ++index)
      text += fmt::format("@{} = {}\n", index, resources.describe(index));
    const ir::Function optimized =
        passes::tidy(passes::remove_contention(passes::remove_rules(function), resources), resources);
    text += fmt::format("\n{} of {} {}\n", title, derived.describe(), print(optimized));
  };
  Trace whole = trace.outline();
  Bindings bindings(whole);
  if (form == Listing::tangent) {
    add("tangent", whole, make_tangent(kernel, bindings, {}));
    return text;
  }
  const std::vector<ir::Function> stages = split_into_stages(kernel, bindings);
  for (const ir::Function& stage : std::views::reverse(stages)) {
    Trace derived = whole.outline();
    Bindings with_gradients(derived, gradients_of(whole.resources()));
    add("adjoint", derived, make_adjoint(stage, with_gradients, {}).function);
  }
  return text;
}

}  // namespace lacuna::detail
