// Heat flow on a volume's active cells, with L u = (sum of the six neighbours) - 6 u. An inactive neighbour holds its
// constant.
#pragma once

#include <memory>
#include <string>

#include <lacuna/io/volume.hpp>
#include <lacuna/runtime/launch/launch.hpp>

namespace lacuna::cli {

/// One way of taking steps. Its functions are called in the order given here.
class HeatFlow {
 public:
  virtual ~HeatFlow() = default;

  /// Adds the fields that the method needs, while the volume's layout is being built.
  virtual void place_fields(const Node<3>& cells, const FieldOptions<float>& constants) = 0;

  /// The code of the method's main kernel.
  [[nodiscard]] virtual std::string listing(const Volume<float>& volume, Listing form) = 0;

  /// Does the work that all steps share. Returns a description of it, if there was any.
  virtual std::string start(const Volume<float>& volume) = 0;
  virtual void step() = 0;
  /// The field that holds the result. It has the volume's cells and constants.
  [[nodiscard]] virtual Field<float, 3> finish() = 0;
};

/// u += rate L u
std::unique_ptr<HeatFlow> explicit_flow(Context& context, double rate);

/// Solves u' - rate L u' = u, by Cholesky or by multigrid, whichever suits the volume.
std::unique_ptr<HeatFlow> implicit_flow(Context& context, double rate);
std::unique_ptr<HeatFlow> cholesky_flow(Context& context, double rate);
std::unique_ptr<HeatFlow> multigrid_flow(Context& context, double rate);

}  // namespace lacuna::cli
