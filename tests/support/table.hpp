#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace lacuna::testing {

/// The rows of a file of tab-separated values, each keyed by the words of the first line.
inline std::vector<std::map<std::string, std::string>> read_table(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string header;
  std::getline(file, header);
  std::vector<std::map<std::string, std::string>> rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream keys(header);
    std::istringstream cells(line);
    auto& row = rows.emplace_back();
    for (std::string key; std::getline(keys, key, '\t');) std::getline(cells, row[key], '\t');
  }
  return rows;
}

}  // namespace lacuna::testing
