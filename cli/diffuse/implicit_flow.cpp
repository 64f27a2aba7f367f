#include <lacuna/core/error.hpp>

#include "cli/diffuse/heat_flow.hpp"

namespace lacuna::cli {
namespace {

/// A solid volume of this size factorizes in less time than the kernels of multigrid take to compile.
constexpr std::int64_t most_factorized_cells = 40'000;

class ImplicitFlow final : public HeatFlow {
 public:
  ImplicitFlow(Context& context, double rate)
      : cholesky_(cholesky_flow(context, rate)), multigrid_(multigrid_flow(context, rate)) {}

  void place_fields(const Node<3>& cells, const FieldOptions<float>& constants) override {
    cholesky_->place_fields(cells, constants);
    multigrid_->place_fields(cells, constants);
  }

  std::string listing(const Volume<float>& volume, Listing form) override { return cholesky_->listing(volume, form); }

  std::string start(const Volume<float>& volume) override {
    try {
      if (volume.tree.active_count(volume.cells) <= most_factorized_cells) return cholesky_->start(volume);
    } catch (const MemoryError&) {  // NOLINT(bugprone-empty-catch): multigrid needs far less
    }
    cholesky_.reset();
    return multigrid_->start(volume);
  }

  void step() override { chosen().step(); }
  Field<float, 3> finish() override { return chosen().finish(); }

 private:
  [[nodiscard]] HeatFlow& chosen() const { return cholesky_ ? *cholesky_ : *multigrid_; }

  std::unique_ptr<HeatFlow> cholesky_;
  std::unique_ptr<HeatFlow> multigrid_;
};

}  // namespace

std::unique_ptr<HeatFlow> implicit_flow(Context& context, double rate) {
  return std::make_unique<ImplicitFlow>(context, rate);
}

}  // namespace lacuna::cli
