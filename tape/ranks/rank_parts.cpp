#include "tape/ranks/rank_parts.hpp"

#include "core/fail.hpp"
#include "tape/backward_pass.hpp"
#include "tape/data/erased_kernels.hpp"
#include "tape/ranks/parameters.hpp"

namespace lacuna::detail {
namespace {

bool is_distributed(const Datum& datum) { return datum.tree && datum.tree->distribution() != nullptr; }
bool has_no_axes(const Datum& datum) { return datum.array && datum.array->extents().empty(); }
bool needs_whole(const Step& step) { return step.rank_flow == RankFlow::common || step.rank_flow == RankFlow::shared; }

/// Whatever goes straight to Cluster::sum is the rank's own, even if no loop has added to it.
bool sums_a_scalar(const Step& step, const Path::Nodes& nodes) {
  const auto is_number = [&](DatumKey key) { return has_no_axes(nodes.at(key).datum.lock()); };
  return step.rank_flow == RankFlow::divided && std::ranges::all_of(step.inputs, is_number) &&
         std::ranges::all_of(step.outputs, is_number);
}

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

bool RankParts::Terms::add(const Terms& more) {
  const Terms old = *this;
  from_own_work |= more.from_own_work;
  from_common_work |= more.from_common_work;
  from_own_seed |= more.from_own_seed;
  from_common_seed |= more.from_common_seed;
  from_custom_rule |= more.from_custom_rule;
  is_split |= more.is_split;
  return *this != old;
}

void RankParts::seed(const Datum& output, const Datum& gradient) {
  if (!is_shared_among_many() || is_distributed(output)) return;
  const auto is_same = [&](const Datum& datum) { return ranks_->compare(*datum.array) == Ranks::Likeness::same; };
  const bool is_common = !output.array || (is_same(output) && is_same(gradient));
  // Of two seeds for one output, a common one is then each rank's own too.
  Terms& terms = terms_[key_of(output)];
  terms.from_own_seed |= !is_common;
  terms.from_common_seed = !terms.from_own_seed;
}

void RankParts::make_outputs_whole(const Step& step, const Path::Nodes& nodes) {
  if (!needs_whole(step)) return;
  const std::set<DatumKey> own = step.own_outputs();
  std::set<DatumKey> seen;
  for (const DatumKey key : step.outputs) {
    const Datum output = nodes.at(key).datum.lock();
    // A sweep adds each entry of a matrix on just one rank, so that rank's part of the gradient is all that it needs.
    if (is_distributed(output) || is_token(output) || !seen.insert(key).second) continue;
    if (step.rank_flow == RankFlow::shared && terms_[key].from_common_seed && !relies_on_common_seed_)
      take_seeds_as_own();
    relies_on_common_seed_ |= terms_[key].from_common_seed;
    if (!output.array || own.contains(key)) {
      if (terms_[key].are_parts()) refuse_part(output);
    } else if (holds_floats(output)) {
      make_whole(step, output);
    }
  }
}

/// A rank may have skipped the loops that gave the others their parts. What a custom rule gives to a shared copy is a
/// part, and what it gives to any other common value must be whole.
bool RankParts::needs_sum(const Step& step, const Datum& output) {
  const Terms& terms = terms_[key_of(output)];
  if (ranks_ == nullptr) return terms.are_parts();
  if (!ranks_->any(terms.are_parts() || terms.from_custom_rule)) return false;
  if (step.rank_flow == RankFlow::shared || !ranks_->any(terms.from_custom_rule)) return true;
  if (ranks_->any(terms.are_parts() || !has_gradient(output)) ||
      ranks_->compare(*pass_.ready_gradient(output).array) != Ranks::Likeness::same)
    refuse_part(output);
  return false;
}

void RankParts::make_whole(const Step& step, const Datum& output) {
  Terms& terms = terms_[key_of(output)];
  if (!needs_sum(step, output)) return;
  require_convertible(output);
  if (ranks_->any(!has_gradient(output))) {
    if (!ranks_->any(has_gradient(output))) return;
    fail("the result of {} is differentiable on some ranks only; make its inputs so on all", step.name);
  }
  if (terms.are_whole()) split(output);
  if (step.rank_flow == RankFlow::common && ranks_->any(terms.from_own_seed) &&
      ranks_->compare(*pass_.ready_gradient(output).array) != Ranks::Likeness::different) {
    fail(
        "each rank has a loss of its own, and all have the same term from {}, which would be counted once for each; "
        "add "
        "the ranks' own terms with Cluster::sum, and then the common one",
        step.name);
  }
  pass_.path.add(key_of(output));
  SetAside& earlier = set_aside(output);
  sum_gradient(output);
  earlier.whole = bytes_of(*gradient_of(output).array);
  terms = {.from_common_work = true};
}

void RankParts::before_adjoint(const Step& step, const Path::Nodes& nodes) {
  if (step.rank_flow == RankFlow::local && terms_.empty()) return;
  if (step.rank_flow == RankFlow::divided) enter_own_work(step, nodes);
  if (ranks_ != nullptr && !needs_whole(step) && !sums_a_scalar(step, nodes)) note_lookups(step);
  // Splitting an output's gradient changes what it gives to its other inputs.
  for (bool has_news = true; std::exchange(has_news, false);) {
    for (const Step::Edge& edge : pass_.path.live_edges()) {
      const Datum input = nodes.at(edge.input).datum.lock();
      if (!has_gradient(input) || is_distributed(input)) continue;
      needs_whole(step) ? cross_common(input)
                        : void(has_news |= cross(step, input, nodes.at(edge.output).datum.lock()));
    }
  }
}

/// The outputs of such a step are each rank's own, so what looked like a common loss was the same by chance. But a
/// range loop that reads a distributed field may just as well be one that all ranks run alike.
void RankParts::enter_own_work(const Step& step, const Path::Nodes& nodes) {
  const auto is_divided = [&](DatumKey key) { return is_distributed(nodes.at(key).datum.lock()); };
  for (const Step::Edge& edge : pass_.path.live_edges()) {
    const Terms& terms = terms_[edge.output];
    if (!terms.are_whole()) continue;
    if (std::ranges::any_of(step.inputs, is_divided) || (terms.from_common_seed && relies_on_common_seed_))
      refuse_repeated(step.name);
    if (terms.from_common_seed) take_seeds_as_own();
    if (terms.are_whole() && std::ranges::any_of(step.outputs, is_divided)) split(nodes.at(edge.output).datum.lock());
  }
}

void RankParts::take_seeds_as_own() {
  for (auto& [key, terms] : terms_) {
    if (!std::exchange(terms.from_common_seed, false)) continue;
    if (terms.from_common_work)
      fail("a loss that is each rank's own has a common term; add up its own terms with Cluster::sum");
    terms.from_own_seed = true;
  }
}

void RankParts::note_lookups(const Step& step) {
  if (pass_.path.live_edges().empty()) return;
  const std::map<DatumKey, Lookup> found = step.lookups();
  for (const Step::Edge& edge : pass_.path.live_edges()) {
    const auto lookup = found.find(edge.input);
    Lookup& known = lookups_[edge.input];
    known = std::max(known, lookup != found.end() ? lookup->second : Lookup::in_turn);
  }
}

void RankParts::cross_common(const Datum& input) {
  Terms& terms = terms_[key_of(input)];
  if (terms.are_parts()) {
    set_aside(input);
    clear_gradient(input);
    terms = {};
  }
  terms.from_common_work = true;
}

/// Returns whether any terms have changed.
bool RankParts::cross(const Step& step, const Datum& input, const Datum& output) {
  Terms arriving = step.rank_flow == RankFlow::divided ? Terms{.from_own_work = true} : terms_[key_of(output)];
  arriving.from_custom_rule |= step.rank_flow == RankFlow::local && is_distributed(output) && is_shared_among_many();
  Terms& known = terms_[key_of(input)];
  if (arriving.are_whole() && known.are_parts()) {
    split(output);
    return true;
  }
  if (arriving.are_parts() && known.are_whole()) split(input);
  return known.add(arriving);
}

void RankParts::after_adjoint(const Step& step) {
  for (const SetAside& earlier : std::exchange(set_aside_, {})) {
    const Datum& datum = earlier.datum;
    Terms& terms = terms_[key_of(datum)];
    if (earlier.whole) {
      // A sweep may add to what is each rank's own. The older value then needs the gradient as it was.
      if (ranks_->any(bytes_of(*pass_.ready_gradient(datum).array) != *earlier.whole)) continue;
      clear_gradient(datum);
      terms = {};
    } else {
      split(datum);
    }
    add_to(gradient_of(datum), {earlier.parts});
    terms.add(earlier.terms);
  }
  for (const DatumKey output : step.outputs) {
    if (!pass_.path.reaches(output)) terms_.erase(output);
  }
}

std::set<DatumKey> RankParts::finish(const Path::Nodes& nodes) {
  if (ranks_ == nullptr) return {};
  const Differentiation scope(pass_.settings());
  std::set<DatumKey> own;
  std::vector<OwnInput> own_inputs;
  std::vector<Datum> common;
  std::optional<Datum> unshared;
  for (const auto& [key, node] : nodes) {
    const Terms terms = terms_[key];
    const Datum datum = node.datum.lock();
    const bool is_temporary = node.is_internal || (node.is_written && datum.array && datum.array->is_intermediate());
    if (!terms.are_parts() || is_temporary) continue;
    if (terms.has_common()) {
      if (terms.has_own() && (!node.is_written || (node.is_input && !has_no_axes(datum)))) unshared = datum;
      common.push_back(datum);
      continue;
    }
    own.insert(key);
    if (node.is_written || !datum.array || is_token(datum) || !lookups_.contains(key)) continue;
    if (has_no_axes(datum) && terms.from_own_work) unshared = datum;
    own_inputs.push_back({datum, has_no_axes(datum) ? Lookup::fixed : lookups_[key]});
  }
  if (is_shared_among_many()) {
    if (std::optional<Datum> parameter = find_parameter(*ranks_, own_inputs)) unshared = std::move(parameter);
  }
  if (ranks_->any(unshared.has_value())) {
    if (unshared) refuse_part(*unshared);
    fail(
        "another rank's range loops read a parameter; while recording, give them the copy that Cluster::share returns");
  }
  for (const Datum& datum : common) sum_gradient(datum);
  return own;
}

void RankParts::require_convertible(const Datum& datum) const {
  if (ranks_ == nullptr || !datum.array || is_token(datum)) refuse_part(datum);
  if (pass_.settings().forward != nullptr)
    fail("the gradient of {} needs a sum over the ranks, which has no second derivative", describe(datum));
}

void RankParts::split(const Datum& datum) {
  require_convertible(datum);
  Terms& terms = terms_[key_of(datum)];
  if (terms.from_custom_rule) refuse_part(datum);
  relies_on_common_seed_ |= terms.from_common_seed;
  terms.is_split = true;
  if (ranks_->rank() > 0 && has_gradient(datum)) clear_gradient(datum);
}

RankParts::SetAside& RankParts::set_aside(const Datum& datum) {
  require_convertible(datum);
  const PrivateCopy parts(pass_.ready_gradient(datum), /*with_tangent=*/false);
  return set_aside_.emplace_back(SetAside{datum, terms_[key_of(datum)], parts.datum.array});
}

void RankParts::sum_gradient(const Datum& datum) {
  require_convertible(datum);
  const ArrayHandle gradient(pass_.ready_gradient(datum).array);
  const ArrayHandle total = ranks_->sum(gradient);
  gradient.assign(total);
}

/// It stays live, as the ranks must agree on which adjoints have anything to do.
void RankParts::clear_gradient(const Datum& datum) {
  Derivative& gradient = *derivative_of(pass_.ready_gradient(datum));
  gradient.clear();
  gradient.prepare_write();
}

}  // namespace lacuna::detail
