#include "distributed/launch/inspection.hpp"

#include "codegen/compiler.hpp"
#include "distributed/launch/shadows.hpp"

namespace lacuna::detail::distributed {

Inspection::Inspection(const CompiledKernel& stage, const ir::Function& analyzed, const Arguments& arguments,
                       const StagePlan& plan)
    : plan_(plan), name_(arguments.kernel() + " (inspector)"), arguments_(arguments) {
  std::vector<std::int32_t> options;
  for (const auto& [resource, inspected] : plan.inspected)
    options.insert(options.end(), {resource, inspected.skips_stencil});
  LiveBindings bindings(arguments_);
  const auto make = [&](DerivedInspector& made) {
    made.inspector = reach::make_inspector(analyzed, plan.inspected, bindings);
    made.kernels.emplace_back(make_source({std::move(made.inspector.function)}, bindings.signature()));
  };
  DerivationCache& cache = arguments.context().service<Launcher>().derivations();
  derived_ = &cache.derive<DerivedInspector>(stage, bindings, std::move(options), make);
  arguments_.rename(name_);
}

bool Inspection::run(CpuExecutor& executor) {
  const reach::Inspector& inspector = derived_->inspector;
  const Resources& resources = arguments_.resources();
  int is_cut_short = 0;
  if (inspector.most_trips >= 0) {
    resources[inspector.most_trips].array->write(0, 1, &most_trips_, 0);
    resources[inspector.is_cut_short].array->write(0, 1, &is_cut_short, 0);
  }
  arguments_.context().service<Launcher>().run_here(derived_->kernels.front(), arguments_, executor);
  if (inspector.most_trips >= 0) resources[inspector.is_cut_short].array->read(0, 1, &is_cut_short);
  if (is_cut_short != 0) most_trips_ = std::min(most_trips_, INT32_MAX / 2) * 2;
  return is_cut_short == 0;
}

Blocks Inspection::foreign_blocks(int tree) const {
  Blocks blocks;
  for (const reach::Inspector::Marks& marks : derived_->inspector.marks) {
    if (arguments_.resources()[marks.resource].tree == tree) add_marked(marks, blocks);
  }
  sort_blocks(blocks);
  return blocks;
}

void Inspection::add_marked(const reach::Inspector::Marks& marks, Blocks& blocks) const {
  const Resources& resources = arguments_.resources();
  const Part& part = *plan_.trees.at(resources[marks.resource].tree).part;
  const Cell& cells = plan_.inspected.at(marks.resource).block_cells;
  const Region touched{widen(marks.lowest_step),
                       for_axes<std::int64_t>([&](int axis) { return cells[axis] + marks.highest_step[axis]; })};
  const Region steps = touched.tiles(cells);

  Shadow(resources, marks.field).for_each_marked([&](const Cell& marked) {
    (steps + widen(marked)).for_each([&](const Point& block) {
      if (!part.owns(narrow(block))) blocks.push_back(narrow(block));
    });
  });
}

}  // namespace lacuna::detail::distributed
