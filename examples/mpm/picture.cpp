#include "examples/mpm/picture.hpp"

#include <Eigen/Geometry>

#include <algorithm>
#include <cmath>

namespace mpm {
namespace {

using lacuna::Color;

constexpr int width = 960;
constexpr int height = 600;
constexpr float pixels_a_meter = 520;
constexpr int radius = 4;
constexpr Color paper{246, 244, 238};
constexpr Color shadow{214, 211, 203};
constexpr Color palette[] = {{237, 85, 59}, {32, 153, 163}, {242, 177, 52}};

class Canvas {
 public:
  /// Draws a small ball, lit from above, wherever nothing nearer has been drawn.
  void ball(const Eigen::Vector3f& position, Color color, float contrast) {
    const Eigen::Vector3f seen = pixels_a_meter * (view_ * position);
    const auto center_x = static_cast<int>(0.5F * width + seen.x());
    const auto center_y = static_cast<int>(0.75F * height - seen.y());
    for (int y = std::max(center_y - radius, 0); y < std::min(center_y + radius, height); ++y) {
      for (int x = std::max(center_x - radius, 0); x < std::min(center_x + radius, width); ++x) {
        const int bulge = radius * radius - (x - center_x) * (x - center_x) - (y - center_y) * (y - center_y);
        if (bulge <= 0 || seen.z() + std::sqrt(bulge) <= nearness_(x, y)) continue;
        nearness_(x, y) = seen.z() + std::sqrt(bulge);
        const float light = 1 - contrast * static_cast<float>(y - center_y + radius) / (2 * radius);
        const auto lit = [&](std::uint8_t channel) { return static_cast<std::uint8_t>(light * channel); };
        image.at(x, y) = {lit(color.red), lit(color.green), lit(color.blue)};
      }
    }
  }

  lacuna::Image image{width, height, paper};

 private:
  Eigen::Matrix3f view_{Eigen::AngleAxisf(0.35F, Eigen::Vector3f::UnitX()) *
                        Eigen::AngleAxisf(-0.4F, Eigen::Vector3f::UnitY())};
  Eigen::ArrayXXf nearness_ = Eigen::ArrayXXf::Constant(width, height, -INFINITY);
};

}  // namespace

lacuna::Image draw(const std::vector<Eigen::Vector3f>& positions, const std::vector<int>& cubes) {
  Canvas canvas;
  for (std::size_t n = 0; n < positions.size(); ++n) {
    canvas.ball({positions[n].x(), -0.01F, positions[n].z()}, shadow, 0);
    canvas.ball(positions[n], palette[cubes[n] % std::size(palette)], 0.6F);
  }
  return canvas.image;
}

}  // namespace mpm
