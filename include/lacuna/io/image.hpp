#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <span>
#include <vector>

#include <lacuna/core/export.hpp>

namespace lacuna {

/// In sRGB.
struct Color {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  bool operator==(const Color&) const = default;
};

/// A picture in host memory. Pixel (0, 0) is at the top left.
class LACUNA_EXPORT Image {
 public:
  /// The largest power of two for which libpng's 32-bit count of an image's bytes is right.
  static constexpr int longest_side = 1 << 15;

  /// Throws UsageError unless each side is from 1 to `longest_side`.
  Image(int width, int height, Color fill = {});

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }

  /// Throws UsageError outside the image.
  [[nodiscard]] Color& at(int x, int y) { return pixels_[offset(x, y)]; }
  [[nodiscard]] const Color& at(int x, int y) const { return pixels_[offset(x, y)]; }

  /// Row by row, from the top.
  [[nodiscard]] std::span<const Color> pixels() const { return pixels_; }

 private:
  [[nodiscard]] std::size_t offset(int x, int y) const;

  int width_;
  int height_;
  std::vector<Color> pixels_;
};

/// The file appears whole or not at all. Throws FileError.
LACUNA_EXPORT void write_png(const std::filesystem::path& path, const Image& image);

/// Throws FileError if the stream fails.
LACUNA_EXPORT void write_png(std::ostream& stream, const Image& image);

}  // namespace lacuna
