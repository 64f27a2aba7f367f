// The last step of writing a file that was encoded in memory. Every failure is a FileError.
#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include "core/fail.hpp"
#include "core/output_file.hpp"

namespace lacuna::detail {

inline void write_bytes(const std::filesystem::path& path, const std::string& bytes) {
  OutputFile file(path);
  file.stream().write(bytes.data(), std::ssize(bytes));
  file.commit();
}

inline void write_bytes(std::ostream& stream, const std::string& bytes, std::string_view format) {
  errno = 0;
  if (stream.write(bytes.data(), std::ssize(bytes)).flush()) return;
  fail<FileError>("cannot write the {} data: {}", format,
                  errno != 0 ? std::generic_category().message(errno) : "the stream has failed");
}

}  // namespace lacuna::detail
