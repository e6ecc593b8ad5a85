#include "framework/program/output/journal_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <fstream>
#include <utility>

#include "framework/io/files/replace.hpp"
#include "ops/core/errors.hpp"

namespace strew::detail {

JournalFile::JournalFile(const std::filesystem::path& folder, const std::filesystem::path& output)
    : path_(folder / "journal") {
  constexpr int most_tries = 10;
  for (int tries = 1; !try_to_open(output); ++tries) {
    if (tries == most_tries) fail();
  }
}

/// A run that is just ending may remove the folder or the file at any moment.
bool JournalFile::try_to_open(const std::filesystem::path& output) {
  if (mkdir(path_.parent_path().c_str(), 0777) != 0 && errno != EEXIST) return false;
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor_ < 0) return false;
  // Some file systems have no locks. Two runs may then damage each other's resume state, but never
  // an output file.
  is_locked_ = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
  const bool is_taken = !is_locked_ && errno == EWOULDBLOCK;
  struct stat opened {};
  struct stat named {};
  if (!is_taken && fstat(descriptor_, &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
      opened.st_ino == named.st_ino) {
    return true;
  }
  close(descriptor_);
  if (is_taken)
    throw DeckError(text("cannot write ", output.string(), ": another run is writing it"));
  return false;
}

JournalFile::~JournalFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string JournalFile::lines() const { return text(std::ifstream(path_).rdbuf()); }

void JournalFile::add(const std::string& entry) const {
  const std::string line = text('\n', entry, '\n');  // a kill may have truncated the last line
  for (std::size_t done = 0; done < line.size();) {
    const ssize_t written = write(descriptor_, line.data() + done, line.size() - done);
    if (written < 0) fail();
    done += static_cast<std::size_t>(written);
  }
}

void JournalFile::clear() const {
  if (ftruncate(descriptor_, 0) != 0) fail();
}

/// NFS turns an open file that is unlinked into .nfsXXXX, which would block rmdir. But closing it
/// first would release the lock too early. So rename it, then close it, then unlink it.
void JournalFile::remove() {
  const std::string ended = path_.string() + ".ended";
  rename(path_.c_str(), ended.c_str());
  close(std::exchange(descriptor_, -1));
  unlink(ended.c_str());
  rmdir(path_.parent_path().c_str());
}

void JournalFile::fail() const { refuse_to_write(path_, {errno, std::generic_category()}); }

}  // namespace strew::detail
