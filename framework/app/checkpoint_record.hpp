#pragma once

// What a checkpoint holds besides the values of its state. docs/files.md has the format.

#include <set>

#include "framework/app/history.hpp"
#include "framework/app/xdmf.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

inline constexpr int checkpoint_format_version = 2;

/// What must be the same in a run that goes on from a checkpoint.
struct RunIdentity {
  std::string program;
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::uint64_t> inputs;  ///< the checksum of each dataset
  /// Not stored. A parameter that the checkpoint lacks is accepted only at its default.
  std::map<std::string, std::string> defaults{};
  std::set<std::string> changeable{};  ///< not stored; the parameters that may differ

  /// Lists the differences; empty if there are none. With `is_exact`, `changeable` is ignored.
  [[nodiscard]] std::string differences_from(const RunIdentity& earlier,
                                             bool is_exact = false) const;
};

struct Check {
  std::string claim;
  bool holds;
  std::string evidence;
};

/// The length of a loop, and how much had been written when it started.
struct LoopStart {
  int64_t count = 0;
  std::size_t snapshots = 0;
  HistoryExtent history{};
};

struct CheckpointRecord {
  RunIdentity identity;
  int64_t loop = 0;  ///< how many loops with state came before
  int64_t step = 0;  ///< the next one to run
  std::vector<StoredField> state{};
  std::vector<Check> checks{};  ///< those that the loop has made
  std::vector<Snapshot> snapshots{};
  HistoryExtent history{};
  std::vector<LoopStart> loops{};  ///< all loops up to this one; empty in format 1

  [[nodiscard]] std::string json() const;

  /// Throws DataError with the cause.
  static CheckpointRecord parse(const std::string& json);
};

/// The content of the files that mark the start and the end of a run.
struct RunMark {
  CheckpointRecord run;  ///< without a loop or a state
  ExitCode code = ExitCode::ok;
  ExitCode code_of_checks = ExitCode::ok;  ///< without the comparisons of --expect

  [[nodiscard]] std::string json() const;

  /// Throws DataError.
  static RunMark parse(const std::string& json);
};

}  // namespace strew::detail
