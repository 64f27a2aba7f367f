#include <lacuna/numerics/jacobian.hpp>
#include <lacuna/tape/tape.hpp>

#include "core/fail.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail {
namespace {

std::vector<Flattening> flatten_all(Context& context, const std::vector<GradientInput>& items) {
  std::vector<Flattening> flattenings;
  flattenings.reserve(items.size());
  for (const GradientInput& item : items) flattenings.emplace_back(context, Internals::of(item), "jacobian");
  return flattenings;
}

int total_size(std::span<const Flattening> flattenings) {
  std::int64_t size = 0;
  for (const Flattening& each : flattenings) size += each.size();
  return to_int(size);
}

}  // namespace

void find_jacobian(Context& context, const std::function<void()>& function, const std::vector<GradientInput>& outputs,
                   const std::vector<GradientInput>& inputs, const std::function<double*(int, int)>& allocate) {
  const std::vector<Flattening> causes = flatten_all(context, inputs);
  const int columns = total_size(causes);
  with_changes_undone(*Internals::of(context), "jacobian", [&](const KeepGradients& keep_gradients) {
    Tape tape(context);
    tape.record(function);
    keep_gradients(tape);
    const std::vector<Flattening> effects = flatten_all(context, outputs);
    const int rows = total_size(effects);
    Internals::of(context)->memory()->require(saturating_product(rows, columns * std::int64_t{sizeof(double)}),
                                              "a Jacobian");
    double* next_row = allocate(rows, columns);

    const Array<double> row(context, columns);
    const auto copy_row = [&] {
      for (int first = 0; const Flattening& cause : causes) {
        if (has_recorded(tape, cause.owner())) cause.read(cause.gradient(), row, first);
        first += cause.size();
      }
      next_row = std::ranges::copy(row.to_vector(), next_row).out;
    };
    for (const Flattening& effect : effects) {
      // The output's own gradient serves as the seed.
      const Datum& owner = effect.owner();
      const auto seed = owner.tree
                            ? Internals::make<Seed>(effect.data(), effect.gradient())
                            : Internals::make<Seed>(ArrayHandle(owner.array), ArrayHandle(owner.array->gradient()));
      const Array<double> unit_vector(context, effect.size());
      for (int k = 0; k < effect.size(); ++k) {
        derivative_of(gradient_of(owner))->clear();
        unit_vector.write(k, 1);
        effect.write(effect.gradient(), unit_vector, 0);
        unit_vector.write(k, 0);
        tape.backward({seed});
        copy_row();
      }
    }
  });
}

}  // namespace lacuna::detail
