#include <png.h>

#include <string>

#include <lacuna/io/image.hpp>

#include "core/fail.hpp"
#include "io/write_bytes.hpp"

namespace lacuna {
namespace {

std::string encode_png(const Image& image) {
  static_assert(sizeof(Color) == 3);
  if (image.pixels().empty()) detail::fail("write_png was given an image that has been moved from");
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width()),
                .height = static_cast<png_uint_32>(image.height()),
                .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels().data(), 0, nullptr) == 0) {
    detail::fail<FileError>("cannot encode a {} x {} image as PNG: {}", image.width(), image.height(), png.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

Image::Image(int width, int height, Color fill) : width_(width), height_(height) {
  if (width < 1 || height < 1 || width > longest_side || height > longest_side) {
    detail::fail("an image cannot be {} x {}: each side must be from 1 to {}", width, height, longest_side);
  }
  pixels_.assign(static_cast<std::size_t>(width) * height, fill);
}

std::size_t Image::offset(int x, int y) const {
  if (x < 0 || y < 0 || x >= width_ || y >= height_ || pixels_.empty()) {
    detail::fail("pixel ({}, {}) is outside a {} x {} image", x, y, width_, height_);
  }
  return static_cast<std::size_t>(y) * width_ + x;
}

void write_png(const std::filesystem::path& path, const Image& image) {
  const std::string bytes = encode_png(image);
  detail::write_bytes(path, {bytes});
}

void write_png(std::ostream& stream, const Image& image) {
  const std::string bytes = encode_png(image);
  detail::write_bytes(stream, {bytes}, "PNG");
}

}  // namespace lacuna
