#include "tape/path.hpp"

namespace lacuna::detail {

void Path::add(DatumKey datum, const std::shared_ptr<const Obstacle>& obstacle) {
  std::shared_ptr<const Obstacle>& known = reached_[datum];
  if (!known) known = obstacle;
}

bool Path::cross(const Step& step, const Nodes& nodes) {
  step.obstruct(*this);
  Reached after;
  for (const DatumKey output : step.outputs) {
    if (reaches(output)) after[output] = reached_[output];
    if (step.replaces_outputs) reached_.erase(output);
  }
  const bool is_on_path = !after.empty();
  if (is_on_path && step.takes_host_floats) host_consumer_ = step.name.empty() ? "another thread's work" : step.name;
  for (bool has_news = is_on_path; std::exchange(has_news, false);) {
    for (const auto& [input, output, is_reread] : step.edges) {
      if (!after.contains(output)) continue;
      const Node& target = nodes.at(output);
      const Node& source = nodes.at(input);
      std::shared_ptr<const Obstacle> obstacle = after[output];
      if (!target.has_gradient && (!obstacle || obstacle->kind == Obstacle::Kind::nameless_data))
        obstacle = std::make_shared<const Obstacle>(Obstacle::data(target.description, target.is_nameless));
      if (obstacle && source.has_gradient && !source.is_internal)
        obstacle->refuse(step.name, "gradient", source.description);
      add(input, obstacle);
      if (is_reread && !after.contains(input)) has_news = after.emplace(input, obstacle).second;
    }
  }
  live_edges_.clear();
  std::ranges::copy_if(step.edges, std::back_inserter(live_edges_),
                       [&](const Step::Edge& edge) { return after.contains(edge.output); });
  return is_on_path;
}

}  // namespace lacuna::detail
