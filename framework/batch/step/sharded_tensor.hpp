#pragma once

// A tensor whose rows are spread over the ranks.

#include "framework/program/process/sharding.hpp"

namespace strew::detail {

struct ShardedTensor {
  ConstTensor whole;  ///< a meta tensor with the global shape
  Sharding sharding = Sharding::first_rank;
  ConstTensor part{};
  bool is_guess = false;  ///< in a dry run: the shape depends on data
  bool is_type_a_guess = false;
};

/// The row-major position, in the whole tensor, of the first element of this rank's part.
int64_t first_position(const Ranks& ranks, const ShardedTensor& sharded);

/// Converts to `dtype` in host memory; a tensor of that type is returned as it is. Throws
/// ArgumentError for a value that does not fit.
ShardedTensor converted(const Runtime& runtime, const Ranks& ranks, ShardedTensor sharded,
                        DType dtype);

/// Each rank gets the box that it asks for, packed in the kernels' memory.
ConstTensor fetch_box(Context& context, Ranks& ranks, const ShardedTensor& sharded, const Box& box);

}  // namespace strew::detail
