#pragma once

#include <lacuna/io/mesh.hpp>
#include <lacuna/lacuna.hpp>

namespace soft_body {

namespace lc = lacuna;

/// The compressible neo-Hookean energy of a unit of volume. It is infinite once the volume is turned inside out.
inline lc::Double neo_hookean(const lc::Matrix<double, 3, 3>& f, const lc::Double& mu, const lc::Double& lambda) {
  const lc::Double j = f.determinant();
  const lc::Double log_j = lc::log(j);
  return lc::select(j > 0, mu / 2 * (f.squaredNorm() - 3) - mu * log_j + lambda / 2 * log_j * log_j, INFINITY);
}

/// What an element keeps of the mesh at rest.
struct RestShapes {
  RestShapes(lc::Context& context, const lc::TetrahedralMesh& mesh);

  /// In a kernel: the deformation gradient of element e, whose corners are the columns.
  [[nodiscard]] lc::Matrix<double, 3, 3> deformation(const lc::Int& e, const lc::Matrix<double, 3, 4>& corners) const {
    return (corners.rightCols<3>().colwise() - corners.col(0)) * inverses[e];
  }

  lc::Array<Eigen::Matrix3d> inverses;  ///< of the edges from the first corner
  lc::Array<double> volumes;
};

struct Material {
  double density = 1000;
  double poisson_ratio = 0.3;
  /// The points whose x is at most this are held.
  double clamped_length = 0;
};

/// An elastic solid that is held at one end, under gravity along -y.
class Body {
 public:
  Body(lc::Context& context, const lc::TetrahedralMesh& mesh, const Material& material = {});

  /// Moves the positions to their equilibrium, and returns the number of iterations. Throws if it finds none.
  int sag() const;

  lc::Array<Eigen::Vector3d> positions;
  /// The logarithm of Young's modulus in pascals.
  lc::Scalar<double> log_stiffness;

 private:
  lc::Energy<Eigen::Vector3d> energy_;
};

/// How far the end of a slender cantilever sags, as a share of what Timoshenko's beam theory says. `cells` is their
/// number across it.
double share_of_beam_theory(lc::Context& context, int cells);

/// Changes the body's stiffness, by a factor of up to 12, until it sags to the target. The loss is the mean squared
/// distance from that.
lc::OptimizeReport fit_stiffness(lc::Context& context, const Body& body, const lc::Array<Eigen::Vector3d>& target,
                                 lc::OptimizeOptions options = {});

}  // namespace soft_body
