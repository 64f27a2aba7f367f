// Topology optimization: the stiffest cantilever that a quarter of a box's material can make, by the SIMP method. The
// gradient passes through the filter, the assembly and the solve.
#include "examples/job.hpp"

namespace {

namespace lc = lacuna;
using Eigen::Vector3d;
using Density = lc::Array<double, 3>;

constexpr double poisson_ratio = 0.3;
constexpr double shear_modulus = 1 / (2 + 2 * poisson_ratio);  // Young's modulus is 1

Eigen::Vector3i corner(int number) { return {number / 4, number / 2 % 2, number % 2}; }

/// The stiffness of a unit cube, by Gauss's rule with a point near each corner.
Eigen::Matrix<double, 24, 24> cube_stiffness() {
  constexpr double lambda = 2 * shear_modulus * poisson_ratio / (1 - 2 * poisson_ratio);
  Eigen::Matrix<double, 24, 24> stiffness = Eigen::Matrix<double, 24, 24>::Zero();
  for (int point = 0; point < 8; ++point) {
    const auto slope_of_shape = [&](int node) -> Vector3d {
      const Eigen::Array3d sign = 2 * corner(node).cast<double>().array() - 1;
      const Eigen::Array3d factors = 0.5 + sign * (corner(point).cast<double>().array() - 0.5) / std::sqrt(3.0);
      return sign * factors.prod() / factors;
    };
    for (int a = 0; a < 8; ++a) {
      for (int b = 0; b < 8; ++b) {
        const Eigen::Matrix3d outer = slope_of_shape(a) * slope_of_shape(b).transpose() / 8;
        stiffness.block<3, 3>(3L * a, 3L * b) +=
            lambda * outer + shear_modulus * (outer.transpose() + outer.trace() * Eigen::Matrix3d::Identity());
      }
    }
  }
  return stiffness;
}

/// A box of 3 x 1 x 1 sides. It is clamped at x = 0, and a unit of force pulls its other end down, along -y.
class Cantilever {
 public:
  Cantilever(lc::Context& context, int side)
      : context_(context),
        row_(side + 1),
        nodes_((3 * side + 1) * row_ * row_),
        builder_(context, nodes_, nodes_),
        load_(context, nodes_),
        solver_(context),
        clamped_(3L * row_ * row_) {
    std::iota(clamped_.begin(), clamped_.end(), 0);
    load_.slice(lc::Axis(0), nodes_ - row_ * row_, nodes_).fill({0, -1.0 / (row_ * row_), 0});
    std::vector<Vector3d> points(nodes_);
    for (int n = 0; n < nodes_; ++n)
      points[n] = Eigen::Vector3i(n / row_ / row_, n / row_ % row_, n % row_).cast<double>();
    multigrid_.near_null_space = lc::rigid_body_modes(points);
  }

  /// The work of the load, which is also how far the end sinks.
  lc::Scalar<double> compliance(const Density& density) {
    lc::kernel(context_, "assemble", [&] {
      lc::for_each(density, [&](lc::Index<3> voxel) {
        std::array<lc::Int, 8> nodes;
        for (int n = 0; n < 8; ++n) nodes[n] = (voxel + corner(n)).dot(Eigen::Vector3i(row_ * row_, row_, 1));
        add_element(builder_, nodes, (1e-6 + lc::pow(density[voxel], 3)) * cube_);
      });
    })();
    lc::SparseMatrix<double> stiffness = builder_.build();
    stiffness.eliminate(clamped_);
    solver_.prepare(stiffness, multigrid_);
    const lc::Array<Vector3d> shift(context_, nodes_, {.differentiable = true});
    if (const auto report = solver_.solve(shift, load_, {.tolerance = 1e-6}); !report.ok())
      throw std::runtime_error(report.message);
    return lc::dot(load_, shift);
  }

 private:
  lc::Context& context_;
  int row_;  // of nodes across the box
  int nodes_;
  Eigen::Matrix<double, 24, 24> cube_ = cube_stiffness();
  lc::MatrixBuilder<Eigen::Matrix3d> builder_;
  lc::Array<Vector3d> load_;
  lc::KrylovSolver<lc::Array<Vector3d>> solver_;
  lc::AlgebraicMultigrid multigrid_;
  std::vector<int> clamped_;
};

void run(lc::Context& context, const examples::Job& job) {
  constexpr double allowed_volume = 0.25;
  const int side = job.size;
  Cantilever cantilever(context, side);
  const Density design(context, {3 * side, side, side}, {.name = "design", .differentiable = true});
  const Density density = design.clone();

  density.fill(1);
  const double bending_and_shear = 3.0 * 3 * 3 * 4 / side + 3 / (5.0 / 6 * shear_modulus * side);  // Timoshenko's
  const double solid = cantilever.compliance(density).read();
  examples::check("The sag of the solid beam", solid, bending_and_shear, 0.05);

  // Each voxel's density is the design's mean between its neighbours, which keeps checkerboards out.
  const auto filter = lc::kernel(context, "filter", [&] {
    lc::for_each(density, [&](lc::Index<3> voxel) {
      lc::Double sum;
      for (int n = 0; n < 8; ++n)
        sum += sample_linear(design, lc::cast<double>(voxel + corner(n)) - Vector3d::Constant(0.5), lc::Border::clamp);
      density[voxel] = sum / 8;
    });
  });
  lc::Scalar<double> sag;
  lc::Scalar<double> loss;
  const auto measure = [&] {
    filter();
    sag = cantilever.compliance(density);
    const lc::Scalar<double> excess = lc::sum(density) / static_cast<double>(density.size()) - allowed_volume;
    loss = lc::log(sag) + 200 * excess * excess;
  };
  design.fill(allowed_volume);
  const auto progress = [&](const lc::OptimizeProgress& now) {
    std::printf("%3d: the loss is %.4f\n", now.iterations, now.loss);
    return true;
  };
  (void)lc::optimize(context, measure, loss, {design},  // whatever the status, the design is the best so far
                     {.lower = 0, .upper = 1, .max_iterations = job.iterations, .progress = progress});
  std::printf("With %.0f%% of the material, it sags %.1f times as far as the solid beam\n",
              100 * lc::sum(density).read() / static_cast<double>(density.size()), sag.read() / solid);

  lc::write_png(job.folder / "cantilever.png", lc::sum(density, lc::Axis(2)));
  lc::write_vti(job.folder / "cantilever.vti", {.cell_values = {{"density", density}}});
  std::printf("Wrote cantilever.png and cantilever.vti in %s\n", job.folder.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_job(argc, argv, "Finds the stiffest cantilever for a quarter of its box's material.",
                           "The voxels across the box, which is three times as long", {32, 60}, run);
}
