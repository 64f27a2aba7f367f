#include "tape/rank_parts.hpp"

#include "codegen/ir/kernel_ir.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

bool is_distributed(const Datum& datum) { return datum.tree && datum.tree->distribution() != nullptr; }

/// A sweep adds each entry on just one rank, so that rank's part of the gradient is all that it needs.
bool is_builder(const Datum& datum) { return datum.array && datum.array->is_token(); }

[[noreturn]] void refuse_part(const Datum& datum) {
  fail(
      "the gradient of {} would be only this rank's part, since a range loop is each rank's own; while recording, give "
      "such loops the copy that Cluster::share returns",
      is_internal(datum) ? "a variable that a kernel keeps between its loops" : describe(datum));
}

[[noreturn]] void refuse_repeated(std::string_view loop) {
  fail(
      "{} has a range loop whose result all ranks treat as one, so its gradient would be counted once for each rank; "
      "give each rank a part of the range, and add the results with Cluster::sum",
      loop);
}

}  // namespace

void RankParts::cross(const Step& step, DatumKey input, DatumKey output,
                      const std::function<Datum(DatumKey)>& datum_of) {
  if (step.rank_flow == RankFlow::local && parts_.empty() && wholes_.empty()) return;
  const bool is_from_part = parts_.contains(output);
  if (step.rank_flow == RankFlow::common && is_from_part && !is_builder(datum_of(output)))
    refuse_part(datum_of(output));
  if (step.rank_flow == RankFlow::divided && !is_from_part && !is_distributed(datum_of(output)))
    cross_range_loop(step, output, datum_of);
  const Datum source = datum_of(input);
  if (!has_gradient(source) || is_distributed(source)) return;
  const bool is_local = step.rank_flow == RankFlow::local;
  if (is_local ? is_from_part : step.rank_flow == RankFlow::divided) {
    parts_.insert(input);
  } else if (!is_local || wholes_.contains(output)) {
    wholes_.insert(input);
  }
  if (parts_.contains(input) && wholes_.contains(input)) refuse_part(source);
}

void RankParts::cross_range_loop(const Step& step, DatumKey output, const std::function<Datum(DatumKey)>& datum_of) {
  for (const DatumKey input : step.inputs) {
    if (!is_distributed(datum_of(input))) continue;
    if (wholes_.contains(output)) refuse_repeated(step.name);
    unsummed_loop_ = step.name;
    its_tree_ = datum_of(input).tree;
  }
}

void RankParts::require_distinct(std::span<const Datum> outputs) const {
  if (!its_tree_) return;
  std::uint64_t hash = 0;
  for (const Datum& output : outputs) {
    if (!output.array) continue;
    std::string bytes(output.array->size() * output.array->layout().bytes, 0);
    if (!bytes.empty()) output.array->read(0, output.array->size(), bytes.data());
    hash = 31 * hash + std::hash<std::string>()(bytes);
  }
  const int own = static_cast<int>(hash ^ hash >> 32);
  const std::vector<int> all = its_tree_->distribution()->gather("Tape::backward", {&own, 1});
  if (all.size() > 1 && std::ranges::count(all, own) == std::ssize(all)) refuse_repeated(unsummed_loop_);
}

void RankParts::forget(DatumKey datum) {
  parts_.erase(datum);
  wholes_.erase(datum);
}

void RankParts::require_whole_scalar(const Datum& input) const {
  if (input.array && input.array->extents().empty() && parts_.contains(key_of(input))) refuse_part(input);
}

RankFlow rank_flow_of(const CompiledKernel& stage, const Arguments& arguments) {
  const Resources& resources = arguments.resources();
  const auto is_divided = [&](int resource) {
    return resources[resource].is_in_tree() && resources.tree(resource).distribution() != nullptr;
  };
  const ir::Region& body = stage.ir->function.body;
  const auto uses_distributed = [&](const ir::Instruction& each) {
    return (ir::is_access(each.op) || each.op == Op::for_each) && is_divided(each.attributes.resource);
  };
  if (std::ranges::none_of(resources.trees, &TreeStorage::distribution) || !any_instruction(body, uses_distributed))
    return RankFlow::local;
  const auto loop = std::ranges::find_if(body.body, ir::is_parallel_loop, &ir::Instruction::op);
  const bool is_common = loop == body.body.end() || (loop->op == Op::for_each && is_divided(loop->attributes.resource));
  if (is_common) return RankFlow::common;
  // The adjoint of such a read is serial code, which all ranks must run alike, but it would add each one's own part.
  const auto reads_distributed_floats = [&](const ir::Instruction& each) {
    const int resource = each.attributes.resource;
    return each.op == Op::load && is_divided(resource) && resources.field(resource).gradient >= 0;
  };
  for (const ir::Instruction& before : std::span(body.body.begin(), loop)) {
    if (any_instruction(before, reads_distributed_floats))
      fail("{} reads a distributed field just before a range loop, which has no gradient; read it in the loop",
           arguments.describe());
  }
  return RankFlow::divided;
}

bool holds_on_any_rank(bool flag, std::span<const std::shared_ptr<TreeStorage>> trees) {
  for (const std::shared_ptr<TreeStorage>& tree : trees) {
    if (Distribution* const ranks = tree->distribution())
      return ranks->tally("differentiation", flag ? 1 : 0).total > 0;
  }
  return flag;
}

}  // namespace lacuna::detail
