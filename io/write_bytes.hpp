// The last step of writing a file that was encoded in memory. Every failure is a FileError.
#pragma once

#include <cerrno>
#include <string_view>
#include <system_error>
#include <vector>

#include "core/fail.hpp"
#include "core/platform/output_file.hpp"

namespace lacuna::detail {

inline void write_bytes(const std::filesystem::path& path, const std::vector<std::string_view>& pieces) {
  OutputFile file(path);
  for (const std::string_view piece : pieces)
    file.stream().write(piece.data(), static_cast<std::streamsize>(piece.size()));
  file.commit();
}

inline void write_bytes(std::ostream& stream, const std::vector<std::string_view>& pieces, std::string_view format) {
  errno = 0;
  for (const std::string_view piece : pieces) stream.write(piece.data(), static_cast<std::streamsize>(piece.size()));
  if (stream.flush()) return;
  fail<FileError>("cannot write the {} data: {}", format,
                  errno != 0 ? std::generic_category().message(errno) : "the stream has failed");
}

}  // namespace lacuna::detail
