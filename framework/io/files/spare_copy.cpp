#include "framework/io/files/spare_copy.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <list>
#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "framework/io/files/replace.hpp"
#include "ops/core/errors.hpp"

namespace strew::detail {
namespace {

namespace fs = std::filesystem;

/// Copying a smaller file is cheaper than applying each change twice.
constexpr off_t least_bytes_for_a_spare = off_t{256} << 10;

/// Inode, size, ctime and link count, to detect changes by other processes.
using Stamp = std::tuple<ino_t, off_t, time_t, long, nlink_t>;

Stamp stamp_of(const fs::path& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return {status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
          status.st_nlink};
}

/// The same flock that HDF5 takes, to exclude its readers and writers. Some file systems have none.
class WriteLock {
 public:
  WriteLock(const fs::path& path, const fs::path& shown_as)
      : descriptor_(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
    if (descriptor_ < 0) refuse_to_write(shown_as, {errno, std::generic_category()});
    is_held_ = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
    const bool is_taken = !is_held_ && errno == EWOULDBLOCK;
    struct stat opened {};
    fstat(descriptor_, &opened);
    if (!is_taken && opened.st_ino == std::get<0>(stamp_of(path))) return;
    close(descriptor_);
    throw ResourceError(text("cannot write ", shown_as.string(), ": it is open elsewhere"));
  }
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock() { close(descriptor_); }

  [[nodiscard]] bool is_held() const { return is_held_; }

 private:
  int descriptor_;
  bool is_held_ = false;
};

/// A temporary file in the hidden folder .NAME.copies, so that those of a killed process are found
/// without listing a large folder. Only the process that made it removes it, not a forked child.
class Copy {
 public:
  explicit Copy(const fs::path& file) : path_(temporary_beside(stem_for(file))) {
    mkdir(path_.parent_path().c_str(), 0777);
  }
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  ~Copy() {
    if (!is_own()) return;
    unlink(path_.c_str());
    rmdir(path_.parent_path().c_str());
  }

  static fs::path stem_for(const fs::path& file) {
    constexpr std::size_t most_bytes = 240;
    const std::string name = file.filename().string().substr(0, most_bytes);
    return file.parent_path() / text('.', name, ".copies") / "copy";
  }
  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] bool is_own() const { return maker_ == getpid(); }

 private:
  fs::path path_;
  pid_t maker_ = getpid();
};

/// A file as this process last left it.
struct Changed {
  Stamp stamp{};
  std::unique_ptr<Copy> spare{};
  Stamp spare_stamp{};
  bool has_lost_spare = false;

  [[nodiscard]] bool has_spare_of(const fs::path& file) const {
    return spare && spare->is_own() && stamp == stamp_of(file) &&
           spare_stamp == stamp_of(spare->path());
  }
};

/// Only the most recently used files keep a spare, or writing many files would double the disk
/// space. The limit grows when the program returns to a file whose spare was evicted.
class ChangedFiles {
 public:
  Changed& touch(const fs::path& file) {
    Changed& record = records_[file];
    if (std::exchange(record.has_lost_spare, false)) ++most_spares_;
    latest_.remove(&record);
    latest_.push_back(&record);
    if (latest_.size() > most_spares_) {
      Changed& oldest = *latest_.front();
      oldest.has_lost_spare = std::exchange(oldest.spare, nullptr) != nullptr;
      latest_.pop_front();
    }
    return record;
  }

 private:
  std::map<fs::path, Changed> records_;
  std::list<Changed*> latest_;
  std::size_t most_spares_ = 2;
};

std::unique_ptr<Copy> new_copy_of(const fs::path& file, const fs::path& shown_as) {
  auto copy = std::make_unique<Copy>(file);
  std::error_code error;
  if (!fs::copy_file(file, copy->path(), error)) refuse_to_write(shown_as, error);
  return copy;
}

}  // namespace

void change_through_copy(const fs::path& named,
                         const std::function<void(const fs::path&)>& change) {
  std::error_code error;
  const fs::path file = fs::canonical(named, error);
  if (error) refuse_to_write(named, error);
  if (is_write_protected(file))
    throw ResourceError(text("cannot write ", named.string(), ": it is write-protected"));
  const WriteLock lock(file, named);
  static ChangedFiles changed;
  Changed& record = changed.touch(file);
  const bool is_repeated = record.stamp != Stamp{};
  const bool has_spare = record.has_spare_of(file);
  std::unique_ptr<Copy> copy = std::move(record.spare);
  if (!has_spare) {
    copy.reset();
    remove_temporaries_beside(Copy::stem_for(file), lock.is_held());
    copy = new_copy_of(file, named);
  }
  change(copy->path());

  // A file with other hard links cannot become the spare: they would see it change in place.
  const auto [inode, bytes, seconds, nanoseconds, names] = stamp_of(file);
  auto spare = std::make_unique<Copy>(file);
  const bool keeps_spare = is_repeated && bytes >= least_bytes_for_a_spare && names == 1 &&
                           link(file.c_str(), spare->path().c_str()) == 0;
  move_into_place(copy->path(), file);
  record.stamp = stamp_of(file);
  if (!keeps_spare) return;
  try {
    change(spare->path());
    record.spare_stamp = stamp_of(spare->path());
    record.spare = std::move(spare);
  } catch (const Error&) {  // the file itself is done, and the next change will copy it
  }
}

}  // namespace strew::detail
