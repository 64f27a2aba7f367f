#include "core/platform/disk_cache.hpp"

#define XXH_INLINE_ALL
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/memory.hpp"

namespace lacuna::detail {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr std::size_t key_digits = 32;
constexpr std::string_view extension = ".kernel";

/// Measuring a full folder is slow, so it is done once each time that this fraction of the limit has been written.
constexpr std::int64_t parts_of_limit = 16;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  operator int() const { return number_; }

 private:
  int number_;
};

std::string header_of(const DiskCache::Key& key, std::string_view code) {
  return fmt::format("lacuna-kernel {} {} {} {:016x}\n", format_version, key, code.size(),
                     XXH3_64bits(code.data(), code.size()));
}

std::int64_t bytes_on_disk(std::int64_t size) { return round_up(size, 4096); }

/// A write past the process's limit on file size raises a signal that would end the host.
bool may_write(std::size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

/// Entries and their temporaries. The folder may hold other files too, and those are not ours to count or remove.
bool is_cache_file(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == key_digits && name.substr(key_digits).starts_with(extension);
}

struct CacheFile {
  std::pair<std::int64_t, std::int64_t> last_use;
  std::int64_t bytes;
  fs::path path;
};

std::vector<CacheFile> files_by_last_use(const fs::path& folder) {
  std::vector<CacheFile> files;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); next != fs::directory_iterator(); next.increment(error)) {
    struct stat status{};
    if (!is_cache_file(next->path().filename().native()) || lstat(next->path().c_str(), &status) != 0) continue;
    files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, bytes_on_disk(status.st_size), next->path()});
  }
  std::ranges::sort(files, {}, &CacheFile::last_use);
  return files;
}

/// The file system's own stamps are too coarse to order the entries that one program uses.
void mark_used(int file) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const timespec times[] = {now, now};
  futimens(file, times);
}

}  // namespace

DiskCache::DiskCache(const fs::path& folder, std::int64_t limit) : folder_(folder), limit_(limit) {
  std::error_code error;
  fs::path absolute = fs::absolute(folder, error);
  if (!error) folder_ = std::move(absolute);
}

DiskCache::Key DiskCache::key_of(std::string_view recipe) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(recipe.data(), recipe.size(), format_version);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

fs::path DiskCache::path_of(const Key& key) const { return folder_ / fmt::format("{}{}", key, extension); }

std::optional<std::string> DiskCache::load(const Key& key) const {
  const Descriptor file(open(path_of(key).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > limit_) return std::nullopt;
  if (status.st_uid != geteuid() && status.st_uid != 0) return std::nullopt;

  std::string entry(status.st_size, '\0');
  if (read(file, entry.data(), entry.size()) != status.st_size) return std::nullopt;
  const std::size_t header_size = entry.find('\n') + 1;
  std::string code = entry.substr(header_size);
  if (entry.compare(0, header_size, header_of(key, code)) != 0) return std::nullopt;
  mark_used(file);
  return code;
}

// Nothing is flushed to the disk: an entry that a power cut tears fails its checksum.
void DiskCache::store(const Key& key, std::string_view code) {
  const std::string entry = header_of(key, code).append(code);
  const std::int64_t bytes = bytes_on_disk(std::ssize(entry));
  if (bytes > limit_ || !may_write(entry.size())) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  make_room(bytes);

  std::string temporary = path_of(key).native() + ".XXXXXX";
  const Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (file < 0) return;
  const bool whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
  mark_used(file);
  if (!whole || rename(temporary.c_str(), path_of(key).c_str()) != 0) unlink(temporary.c_str());
}

void DiskCache::make_room(std::int64_t bytes) {
  if (bytes > room_) {
    room_ = std::max(bytes, limit_ / parts_of_limit);
    const std::vector<CacheFile> files = files_by_last_use(folder_);
    std::int64_t total = 0;
    for (const CacheFile& file : files) total += file.bytes;
    for (auto file = files.begin(); total > limit_ - room_; ++file) {
      unlink(file->path.c_str());
      total -= file->bytes;
    }
  }
  room_ -= bytes;
}

}  // namespace lacuna::detail
