#pragma once

// The list of finished steps that `--resume` reads: one line of JSON for each, only ever appended.

#include <map>

#include "framework/batch/report/report.hpp"
#include "framework/io/raw_result.hpp"

namespace strew::detail {

/// The member `format` of every line.
inline constexpr int journal_format_version = 2;

/// What a dataset's files were like when a step read it.
struct InputStamp {
  std::string name;  ///< FILE:/DATASET, with an absolute, escaped path
  // Each is a hash over all of its files.
  std::uint64_t sizes = 0;
  std::uint64_t modification_times = 0;
  std::uint64_t change_times = 0;
};

struct FinishedStep {
  std::uint64_t fingerprint = 0;
  StepReport report{};
  std::map<std::string, RawResult> results{};  ///< those that are stored
  /// They only explain a changed fingerprint, and the journals of some releases have none.
  std::optional<std::vector<InputStamp>> inputs{};
  /// For a loop that was stopped, and so is not finished after all: the iteration and the step of
  /// the body, of each nested loop from the innermost on. Its results are named NUMBER/NAME.
  std::vector<std::pair<int64_t, std::size_t>> stops{};
  int format = journal_format_version;
};

/// By the step's name.
using FinishedSteps = std::map<std::string, FinishedStep>;

/// Skips damaged lines, and takes the last line for each step. The result files are in `folder`.
FinishedSteps parse_journal(const std::string& lines, const std::filesystem::path& folder);

/// The open file, which is also the lock that keeps other runs away.
class Journal {
 public:
  /// Makes the folder if need be. Throws DeckError if another run has the journal, or
  /// ResourceError.
  Journal(const std::filesystem::path& folder, const std::filesystem::path& output);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  [[nodiscard]] std::string lines() const;
  void add(const FinishedStep& step) const;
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
