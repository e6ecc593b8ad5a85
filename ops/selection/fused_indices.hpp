#pragma once

// The indices of a fused operator. Each position of them links a source row to a destination row.

#include "ops/selection/grouping.hpp"

namespace strew::detail {

enum class Fused : std::uint8_t { segment_reduce, embedding_bag, gather_scatter };

/// Links grouped by the row at one end. `rows` has the other end of each member.
struct FusedGroups {
  Groups groups{};
  Positions rows{};
};

struct FusedIndices {
  Fused op;
  Shape shape;  ///< of the index
  int64_t extent;
  int64_t source_extent;
  Bounds bounds;
  FusedGroups by_destination{};
  FusedGroups by_source{};
  PlanMemory memory{};
};

/// `destinations` is the offsets, or the index of `gather_scatter`. `segment_reduce` has no
/// `sources`. With `kept`, neither is read.
struct FusedOperands {
  Fused op;
  const Index* destinations = nullptr;
  const Index* sources = nullptr;
  const FusedIndices* kept = nullptr;
};

/// Which groupings a call needs.
struct Ends {
  bool destination = true;
  bool source = true;
};

/// How many rows the offsets describe.
int64_t segment_count(const Index& offsets);

/// Checks the indices, and groups them in the workspace. Offsets must describe `extent` segments.
FusedIndices group_fused_indices(const Call& call, const FusedOperands& operands, int64_t extent,
                                 int64_t source_extent, Bounds bounds, Ends ends);

/// The same for both ends, in memory of its own.
std::shared_ptr<const FusedIndices> plan_fused_indices(const char* name, Context& context,
                                                       const FusedOperands& operands,
                                                       int64_t extent, int64_t source_extent,
                                                       Bounds bounds);

}  // namespace strew::detail
