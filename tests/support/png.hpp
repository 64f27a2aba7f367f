#pragma once

#include <png.h>

#include <filesystem>
#include <stdexcept>

#include <lacuna/io/image.hpp>

namespace lacuna::testing {

/// Decodes a file with libpng.
inline Image read_png(const std::filesystem::path& path) {
  png_image png{.version = PNG_IMAGE_VERSION};
  if (png_image_begin_read_from_file(&png, path.c_str()) == 0) throw std::runtime_error(png.message);
  png.format = PNG_FORMAT_RGB;
  Image image(static_cast<int>(png.width), static_cast<int>(png.height));
  if (png_image_finish_read(&png, nullptr, &image.at(0, 0), 0, nullptr) == 0) throw std::runtime_error(png.message);
  return image;
}

}  // namespace lacuna::testing
