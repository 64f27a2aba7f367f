#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

namespace lacuna::cli {

/// Throws if `path` is one of the inputs, under any name, or if a file cannot be made there. Leaves nothing behind.
void require_writable(const std::string& path, const std::vector<std::string>& inputs);

/// The files that a subcommand writes. None is put in place until all have been written in full.
class Outputs {
 public:
  using Writer = std::function<void(std::ostream&)>;

  explicit Outputs(std::vector<std::string> inputs) : inputs_(std::move(inputs)) {}

  /// Does nothing for an empty path. Throws at once if the path cannot be written or is taken, so call it before the
  /// work; `writer` runs only in `save`, and until then an interrupted command leaves nothing behind.
  void add(const std::string& path, Writer writer);

  void save() const;

 private:
  struct Output {
    std::string path;
    Writer writer;
  };

  std::vector<std::string> inputs_;
  std::vector<Output> outputs_;
};

}  // namespace lacuna::cli
