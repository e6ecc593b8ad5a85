#pragma once

// The indices of a fused operator. Each position in them is an edge from a source row to a
// destination row.

#include "ops/selection/grouping.hpp"

namespace strew::detail {

enum class Fused : std::uint8_t { segment_reduce, embedding_bag, gather_scatter };

/// Edges grouped by the row at one end. `rows` has the row at the other end of each member.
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
/// `sources`. If a plan is given in `plan`, neither is read.
struct FusedOperands {
  Fused op;
  const Index* destinations = nullptr;
  const Index* sources = nullptr;
  const FusedIndices* plan = nullptr;
};

/// Whether a call needs the edges grouped by destination, and by source.
struct Ends {
  bool destination = true;
  bool source = true;
};

/// How many rows the offsets describe.
int64_t segment_count(const Index& offsets);

/// Checks the indices, and groups them in the workspace. Offsets must describe `extent` segments.
FusedIndices group_fused_indices(const Call& call, const FusedOperands& operands, int64_t extent,
                                 int64_t source_extent, std::optional<Bounds> asked, Ends ends);

/// The same for a plan: groups by both ends, in memory that the result owns.
std::shared_ptr<const FusedIndices> plan_fused_indices(const char* name, Context& context,
                                                       const FusedOperands& operands,
                                                       int64_t extent, int64_t source_extent,
                                                       std::optional<Bounds> bounds);

/// The offsets of a `segment_reduce` of so many rows: checked, and counted from 0.
std::vector<int64_t> host_offsets(Context& context, const Index& offsets, int64_t rows);

}  // namespace strew::detail
