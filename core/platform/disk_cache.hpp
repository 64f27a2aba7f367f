#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lacuna::detail {

/// A folder of object code, in the format that docs/launches.md gives. For one thread at a time, and any number of
/// processes. Trouble with the folder is never an error: it only means that the code is not found.
class DiskCache {
 public:
  /// A hash of 128 bits, in hexadecimal.
  using Key = std::string;

  DiskCache(const std::filesystem::path& folder, std::int64_t limit);

  /// `recipe` must hold everything that decides the code.
  [[nodiscard]] static Key key_of(std::string_view recipe);

  /// The code that was stored under `key`, if it is there and whole.
  [[nodiscard]] std::optional<std::string> load(const Key& key) const;
  void store(const Key& key, std::string_view code);

 private:
  [[nodiscard]] std::filesystem::path path_of(const Key& key) const;
  void make_room(std::int64_t bytes);

  std::filesystem::path folder_;
  std::int64_t limit_;
  std::int64_t room_ = 0;  // what may be written before the folder is measured again
};

}  // namespace lacuna::detail
