#pragma once

// What a plan keeps for the strategy `direct`: each owner's segments, filtered already, and cut
// where a run ends. Using them needs no check, no filter and no counter, and reads half the bytes
// of 32-bit indices or, where a stencil repeats, next to none.

#include <vector>

#include "framework/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/reduce/cpu/direct/row_owner.hpp"

namespace strew::detail {

class OwnedSegments {
 public:
  /// Its `words` are the low halves of the keys' distances from `least_key`, then their high halves
  /// if any is not zero, and then the picks if it has any. Equal words are stored once.
  struct Packed {
    int64_t first;
    int64_t words;
    NarrowKey least_key;
    std::uint16_t count;
    bool has_high_halves : 1;
    bool has_picks : 1;
    bool ends_run : 1;  ///< its last contribution fills a run, if the list has an own value
  };

  /// Adds all segments to the owner, and ends the runs if `has_runs`.
  void replay(RowOwner& owner, bool has_runs) const;

  Range rows;
  std::vector<Packed> segments;
  std::vector<std::uint16_t> words;
};

struct PlannedSegments {
  std::vector<OwnedSegments> owners;
};

/// Returns null if `direct` would not use them. Each owner's are made, and so first touched, by the
/// thread that will read them.
std::shared_ptr<const PlannedSegments> plan_segments(Runtime& runtime, const KeyList& keys, const Groups& groups);

}  // namespace strew::detail
