#pragma once

#include <set>

#include "framework/batch/resume/run_files.hpp"

namespace strew::detail {

struct Fingerprint {
  /// It covers the step's text, the size and times of the files that it reads, and the fingerprints
  /// of the steps whose results it reads.
  std::uint64_t hash = 0;
  std::uint64_t hash_in_format_1 = 0;  ///< only if the journal has such lines
  std::vector<InputStamp> inputs{};    ///< only on the first rank
};

/// By step name.
using Fingerprints = std::map<std::string, Fingerprint>;
Fingerprints fingerprints_of(Ranks& ranks, const Deck& deck, const RunFiles& files);

struct Resumption {
  /// The steps that need not run, with where their results are now.
  FinishedSteps kept;
  /// The loops that go on from where they were stopped.
  FinishedSteps stopped;
  /// The results that the steps still to run will read.
  std::set<std::string> needed;
  int64_t changed = 0;  ///< finished once, but from another deck or other inputs
  int64_t lost = 0;     ///< finished, but a result is damaged or was never stored
  /// For each kind of change, the steps that it invalidates, last first. Valid on the first rank.
  std::map<std::string, std::vector<std::string>> causes;

  /// The lines that a resumed run prints first.
  [[nodiscard]] std::string summary(const Deck& deck) const;
};

Resumption plan_resumption(const Deck& deck, const Fingerprints& fingerprints,
                           const RunFiles& files);

}  // namespace strew::detail
