#pragma once

#include <filesystem>
#include <string>

namespace strew::detail {

/// OUTPUT.resume/journal, which is also the lock that keeps other runs away from the output.
class JournalFile {
 public:
  /// Makes the folder if need be. Throws DeckError if another run has the journal, or
  /// ResourceError.
  JournalFile(const std::filesystem::path& folder, const std::filesystem::path& output);
  JournalFile(const JournalFile&) = delete;
  JournalFile& operator=(const JournalFile&) = delete;
  ~JournalFile();

  [[nodiscard]] std::string lines() const;
  void add(const std::string& entry) const;
  void clear() const;

  /// False on a file system without locks, where other runs cannot be kept away.
  [[nodiscard]] bool is_locked() const { return is_locked_; }

  /// Closes and deletes the journal, and its folder if that is then empty.
  void remove();

 private:
  [[nodiscard]] bool try_to_open(const std::filesystem::path& output);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
  bool is_locked_ = false;
};

}  // namespace strew::detail
