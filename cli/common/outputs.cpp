#include "cli/common/outputs.hpp"

#include <deque>
#include <filesystem>

#include "core/fail.hpp"
#include "core/platform/output_file.hpp"

namespace lacuna::cli {

namespace fs = std::filesystem;

void require_writable(const std::string& path, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  // A pipe is not tried, since opening and closing it would end its reader's input.
  if (fs::is_other(path, ignored)) return;
  for (const std::string& input : inputs) {
    if (fs::equivalent(path, input, ignored))
      detail::fail("writing '{}' would destroy the input '{}'; give the output a file of its own", path, input);
  }
  const detail::OutputFile trial(path);
}

void Outputs::add(const std::string& path, Writer writer) {
  if (path.empty()) return;
  require_writable(path, inputs_);
  if (std::error_code ignored; !fs::is_other(path, ignored)) {
    for (const Output& other : outputs_) {
      if (fs::weakly_canonical(fs::absolute(other.path), ignored) != fs::weakly_canonical(fs::absolute(path))) continue;
      detail::fail("two outputs would both be written to '{}'; give each a file of its own", path);
    }
  }
  outputs_.push_back({path, std::move(writer)});
}

void Outputs::save() const {
  std::deque<detail::OutputFile> files;
  for (const Output& output : outputs_) {
    detail::OutputFile& file = files.emplace_back(output.path);
    try {
      output.writer(file.stream());
    } catch (const FileError& error) {
      detail::fail<FileError>("'{}': {}", output.path, error.what());
    }
    file.finish();
  }
  for (detail::OutputFile& file : files) file.commit();
}

}  // namespace lacuna::cli
