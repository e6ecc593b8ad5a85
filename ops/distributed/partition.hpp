#pragma once

// The owner rank of each row, and the host vectors from which distributed plans are built.

#include "ops/mpi/ranks.hpp"
#include "ops/selection/call.hpp"

namespace strew::detail {

using HostKeys = std::vector<int64_t>;
inline constexpr int64_t no_key = -1;

/// Copy keys to and from a tensor in the kernels' memory.
ConstTensor uploaded(Context& context, const HostKeys& keys);
HostKeys downloaded(Context& context, const ConstTensor& keys);

/// Sorted, and without `no_key`.
HostKeys distinct_keys(HostKeys keys);

/// (key, position) pairs, sorted.
std::vector<std::pair<int64_t, int64_t>> sorted_with_positions(const HostKeys& keys);

/// Which rank has which rows of a table.
class RowPartition {
 public:
  RowPartition(Ranks& ranks, const RowRange& mine);

  struct Owner {
    RowRange rows;
    std::size_t rank;
  };
  [[nodiscard]] const Owner& owner_of(int64_t row) const;
  [[nodiscard]] int64_t extent() const { return owners_.empty() ? 0 : owners_.back().rows.last; }

 private:
  std::vector<Owner> owners_;  ///< the ranks that own any rows, by first row
};

}  // namespace strew::detail
