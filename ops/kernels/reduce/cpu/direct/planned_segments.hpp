#pragma once

// What a plan keeps for the strategy `direct`: each owner's segments, filtered already. Using them
// needs no check and no filter, and reads half the bytes of 32-bit indices or, where a stencil
// repeats, next to none.

#include <vector>

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/reduce/cpu/direct/planned_runs.hpp"
#include "ops/kernels/reduce/cpu/sink/row_sink.hpp"

namespace strew::detail {

class OwnedSegments {
 public:
  /// A compressed segment. At offset `words` are the low 16 bits of each key minus `least_key`,
  /// then the high 16 bits if any are nonzero, and then the picks if it has any. Identical
  /// sequences are stored once.
  struct Packed {
    int64_t first;
    int64_t words;
    NarrowKey least_key;
    std::uint16_t count;
    bool has_high_halves;
    bool has_picks;
  };

  void replay(const void* source, RowSink& sink) const;

  Range rows;
  std::vector<Packed> segments;
  std::vector<std::uint16_t> words;
};

struct PlannedSegments {
  std::vector<OwnedSegments> owners;
  PlannedRuns runs;   ///< if there are any, the segments' keys are their numbers
  double spread = 1;  ///< of these keys, as in Sample
};

/// Fills `planned.owners`. Each owner's segments are made, and so first touched, by the thread that
/// will read them.
void plan_segments(Runtime& runtime, const KeyList& keys, int64_t owners, PlannedSegments& planned);

}  // namespace strew::detail
