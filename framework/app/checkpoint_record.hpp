#pragma once

// What a checkpoint holds besides the values of its state. docs/files.md has the format.

#include "framework/app/history.hpp"
#include "framework/app/xdmf.hpp"

namespace strew::detail {

inline constexpr int checkpoint_format_version = 1;

/// What must be the same in a run that goes on from a checkpoint.
struct RunIdentity {
  std::string program;
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::uint64_t> inputs;  ///< the checksum of each dataset
  /// Not stored. A parameter that the program has gained since a checkpoint must have its default.
  std::map<std::string, std::string> defaults{};

  /// How an earlier run's differs; empty if it does not.
  [[nodiscard]] std::string differences_from(const RunIdentity& earlier) const;
};

struct Check {
  std::string claim;
  bool holds;
  std::string evidence;
};

struct CheckpointRecord {
  RunIdentity identity;
  int64_t loop = 0;  ///< how many loops with state came before
  int64_t step = 0;  ///< the next one to run
  std::vector<StoredField> state{};
  std::vector<Check> checks{};  ///< those that the loop has made
  std::vector<Snapshot> snapshots{};
  HistoryExtent history{};

  [[nodiscard]] std::string json() const;

  /// Throws DataError with the cause.
  static CheckpointRecord parse(const std::string& json);
};

}  // namespace strew::detail
