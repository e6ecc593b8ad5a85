#pragma once

// The indices of a fused operator. Each position of them links a source row to a destination row.

#include "ops/grouping.hpp"

namespace strew::detail {

enum class Fused : std::uint8_t { segment_reduce, embedding_bag, gather_scatter };

/// Links grouped by the row at one end. `rows` has the other end of each member.
struct Linked {
  Groups groups{};
  Positions rows{};
};

struct Links {
  Fused op;
  Shape shape;  ///< of the index
  int64_t extent;
  int64_t source_extent;
  Bounds bounds;
  Linked by_destination{};
  Linked by_source{};
  KeptMemory memory{};
};

/// `destinations` is the offsets, or the index of `gather_scatter`. `segment_reduce` has no
/// `sources`. With `kept`, neither is read.
struct LinkOperands {
  Fused op;
  const Index* destinations = nullptr;
  const Index* sources = nullptr;
  const Links* kept = nullptr;
};

/// Which groupings a call needs.
struct Ends {
  bool destination = true;
  bool source = true;
};

/// How many rows the offsets describe.
int64_t segment_count(const Index& offsets);

/// Checks the indices, and groups them in the workspace. Offsets must describe `extent` segments.
Links link(const Call& call, const LinkOperands& operands, int64_t extent, int64_t source_extent,
           Bounds bounds, Ends ends);

/// The same for both ends, in memory of its own.
std::shared_ptr<const Links> keep_links(const char* name, Context& context,
                                        const LinkOperands& operands, int64_t extent,
                                        int64_t source_extent, Bounds bounds);

}  // namespace strew::detail
