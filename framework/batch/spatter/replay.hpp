#pragma once

// Replaying a trace through strew's operators, a block of iterations at a time.
//
// The indices of all iterations are never stored, since they could be far larger than the arrays. A
// block is one call on a shifted view, whose rows lie `delta` apart. The rows that a scatter writes
// must not overlap, so if its iterations do, all blocks share one plan of a block's indices. That
// gives the result of a serial loop, and lets the plan skip stores that the block would overwrite.

#include <functional>

#include "framework/batch/spatter/trace.hpp"
#include "strew/strew.hpp"

namespace strew::detail {

class Replay {
 public:
  /// Called with each block of gathered rows, and the iteration of its first row.
  using Inspect = std::function<void(std::int64_t first, const ConstTensor& rows)>;

  /// The arrays are in the kernels' memory, and `dense`, which a scatter reads, is on the host.
  Replay(Context& context, const Trace& trace, ConstTensor source, Tensor destination,
         const std::vector<double>& dense);

  void run(const Inspect& inspect = {}) const;

 private:
  void scatter(std::int64_t first, const ConstTensor& rows) const;

  Context& context_;
  const Trace& trace_;
  ConstTensor source_;
  Tensor destination_;
  std::int64_t block_;  // iterations
  Tensor dense_;        // has a multiple of `wrap` rows
  std::int64_t read_reach_ = 0;
  ConstTensor read_index_;
  ConstTensor write_index_;
  std::optional<Plan> plan_;  // only for a scatter whose iterations overlap
  std::int64_t write_reach_ = 0;
};

}  // namespace strew::detail
