#include "distributed/solve/solve_rule.hpp"

#include "distributed/ranks/elements.hpp"
#include "solvers/iterative/solving.hpp"

namespace lacuna::detail::distributed {
namespace {

constexpr std::string_view rule_name = "ClusterSolver::solve";

/// Converts between numbers and arrays of one type of element.
class VectorType {
 public:
  VectorType(std::shared_ptr<ContextState> context, ElementType element)
      : context_(std::move(context)), element_(element) {}

  [[nodiscard]] std::vector<double> numbers_of(const ArrayHandle& array) const {
    const Packet elements = elements_of(array.get());
    if (element_.scalar == ScalarType::f64) return values_of<double>(elements);
    const std::vector<float> floats = values_of<float>(elements);
    return {floats.begin(), floats.end()};
  }

  [[nodiscard]] ArrayHandle array_of(std::span<const double> numbers) const {
    const std::array extents{to_int(std::ssize(numbers) / element_.components)};
    const auto array = std::make_shared<ArrayState>(context_, element_, extents, "", Contents::undefined);
    const bool is_double = element_.scalar == ScalarType::f64;
    set_elements(*array,
                 is_double ? packet_of(numbers) : packet_of<float>(std::vector<float>(numbers.begin(), numbers.end())));
    return ArrayHandle(array);
  }

 private:
  std::shared_ptr<ContextState> context_;
  ElementType element_;
};

/// Makes a Partial's map of a collective function from numbers to numbers.
Partial::Map map_of(const std::shared_ptr<ClusterState>& cluster, const VectorType& from, const VectorType& to,
                    std::function<std::vector<double>(std::vector<double>)> function) {
  return [cluster, from, to, function = std::move(function)](const ArrayHandle& array) {
    std::vector<double> numbers;
    cluster->ranks.attempt([&] { numbers = from.numbers_of(array); });
    cluster->ranks.begin("the derivative of ClusterSolver::solve");
    numbers = function(std::move(numbers));
    ArrayHandle result;
    on_each_rank(cluster->ranks, [&] { result = to.array_of(numbers); });
    return result;
  };
}

std::vector<double> joined_over_ranks(const Communicator& ranks, std::span<const double> own) {
  Packet whole;
  for (const Packet& part : ranks.gather(std::as_bytes(own))) append_all<std::byte>(whole, part);
  return values_of<double>(whole);
}

std::vector<double> negated(std::vector<double> numbers) {
  std::ranges::transform(numbers, numbers.begin(), std::negate());
  return numbers;
}

/// A rank's entries may lie in any rows, so its product has the length of the whole, and the ranks add theirs up.
Partial partial_of_matrix(const SolveRule& rule, const VectorType& own, const VectorType& whole,
                          std::span<const double> x) {
  Communicator& ranks = rule.cluster->ranks;
  const std::vector<double> whole_x = joined_over_ranks(ranks, x);
  ArrayHandle product;
  on_each_rank(ranks, [&] { product = rule.multiply(whole.array_of(whole_x)); });
  const auto reduce = [&ranks, rows = rule.rows](std::vector<double> terms) {
    ranks.transport().sum(terms);
    return negated({terms.begin() + rows.first, terms.begin() + rows.first + rows.count});
  };
  const auto spread = [&ranks](const std::vector<double>& part) { return negated(joined_over_ranks(ranks, part)); };
  return {product.shared(), map_of(rule.cluster, whole, own, reduce), map_of(rule.cluster, own, whole, spread)};
}

}  // namespace

ArrayHandle SolveRule::solution(const ArrayHandle& b, std::span<const double> x, const IterationOptions& options,
                                const IterationReport& report) const {
  const ElementType element = b.get().element();
  const VectorType own(cluster->context, element);
  const auto inverse = [&](bool is_transposed) {
    return map_of(cluster, own, own, [=, system = system](const std::vector<double>& right_hand_side) {
      require_converged(report, rule_name);
      std::vector<double> result(right_hand_side.size());
      DistributedSystem& equations = is_transposed ? system->transposed() : *system;
      require_converged(equations.solve(result, right_hand_side, for_derivatives(options), /*confirms=*/true),
                        "the solve that gives it");
      return result;
    });
  };
  std::vector<Partial> terms{{b.shared()}};
  if (multiply) terms.push_back(partial_of_matrix(*this, own, {cluster->context, {element.scalar}}, x));
  ArrayHandle result;
  cluster->ranks.attempt([&] {
    const auto residual = ArrayState::token(cluster->context, element, b.extents(), "the residual of a ClusterSolver");
    result = own.array_of(x);
    note_rule({rule_name, residual, std::move(terms)});
    note_rule({rule_name, result.shared(), {{residual, inverse(false), inverse(true)}}, {}, RankFlow::divided});
  });
  cluster->ranks.begin(rule_name);
  return result;
}

}  // namespace lacuna::detail::distributed
