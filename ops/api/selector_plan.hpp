#pragma once

#include "ops/selection/fused_indices.hpp"
#include "strew/selector.hpp"

namespace strew::detail {

/// What a planned Selector owns in place of its index operands.
struct SelectorPlan {
  FamilyTraits traits;
  PlanUse use = PlanUse::all;
  /// Holds the checked keys and their groups. For Family::index_select it picks from a vector, and
  /// `row_keys` has the keys in the shape of the index.
  Selection selection{};
  ConstTensor row_keys{};
  /// The mask's shape if the table had to be broadcast to it, which only `masked_select` allows.
  std::optional<Shape> broadcast_mask_shape{};
  /// For a fused operator, this replaces `selection`.
  std::shared_ptr<const FusedIndices> fused{};
};

/// For `embedding_bag` or `segment_reduce` from a table of `extent` rows.
std::shared_ptr<const FusedIndices> plan_bag_indices(Context& context,
                                                     const FusedOperands& operands, int64_t extent,
                                                     std::optional<Bounds> bounds);

}  // namespace strew::detail
