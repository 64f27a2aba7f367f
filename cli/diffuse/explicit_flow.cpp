#include <lacuna/lacuna.hpp>

#include "cli/diffuse/heat_flow.hpp"

namespace lacuna::cli {
namespace {

void explicit_step(Field<float, 3> u, Field<float, 3> next, Float rate) {
  for_each(u, [&](Int i, Int j, Int k) {
    const Float around =
        u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);
    next(i, j, k) = u(i, j, k) + rate * (around - 6.0F * u(i, j, k));
  });
}

class ExplicitFlow final : public HeatFlow {
 public:
  ExplicitFlow(Context& context, double rate) : diffuse_(context, "diffuse", explicit_step), rate_(rate) {}

  void place_fields(const Node<3>& cells, const FieldOptions<float>& constants) override {
    next_ = cells.place<float>("next", constants);
  }

  std::string listing(const Volume<float>& volume, Listing form) override {
    return diffuse_.listing(form, volume.values, next_, rate_);
  }

  std::string start(const Volume<float>& volume) override {
    current_ = volume.values;
    return {};
  }

  void step() override {
    diffuse_(current_, next_, rate_);
    std::swap(current_, next_);
  }

  Field<float, 3> finish() override { return current_; }

 private:
  Kernel<decltype(&explicit_step)> diffuse_;
  double rate_;
  Field<float, 3> current_;
  Field<float, 3> next_;
};

}  // namespace

std::unique_ptr<HeatFlow> explicit_flow(Context& context, double rate) {
  return std::make_unique<ExplicitFlow>(context, rate);
}

}  // namespace lacuna::cli
