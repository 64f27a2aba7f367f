#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

namespace lacuna::cli {

/// Throws FileError if a file cannot be made at `path`. Leaves nothing behind.
void require_writable(const std::string& path);

/// The files that a subcommand writes. None is put in place until all have been written in full.
class Outputs {
 public:
  using Writer = std::function<void(std::ostream&)>;

  /// Does nothing for an empty path. Throws at once if the path cannot be written or is taken, so call it before the
  /// work; `writer` runs only in `save`, and until then an interrupted command leaves nothing behind.
  void add(const std::string& path, Writer writer);

  void save() const;

 private:
  struct Output {
    std::string path;
    Writer writer;
  };

  std::vector<Output> outputs_;
};

}  // namespace lacuna::cli
