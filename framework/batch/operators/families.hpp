#pragma once

// The six families of a gather and its mirror scatter; indexing_steps.hpp says what one provides.

#include <tuple>

#include "framework/batch/operators/step_helpers.hpp"
#include "strew/plan.hpp"

namespace strew::detail::family {

inline const Index& index_of(const Arguments& a) { return a.indices.at(0).value(); }

struct Elements {
  static auto operands(const Arguments& a) { return std::tie(a.options.dim, index_of(a)); }
  static Shape result_shape(Context& /*context*/, const Arguments& a) {
    return index_of(a).values().shape();
  }
  static IndexPlan plan(Context& context, const Arguments& a, PlanUse use) {
    return IndexPlan::for_gather(context, input_of(a), a.options.dim, index_of(a),
                                 {a.options.bounds, use});
  }
};

struct Slices {
  static auto operands(const Arguments& a) { return Elements::operands(a); }
  static Shape result_shape(Context& /*context*/, const Arguments& a) {
    return index_select_shape(input_of(a), a.options.dim, index_of(a));
  }

  /// `dim`, made non-negative. A scalar input counts as a vector of one element.
  static int dim(Context& context, const Arguments& a) {
    result_shape(context, a);  // it refuses a dim that is out of range
    return a.options.dim + (a.options.dim < 0 ? std::max(input_of(a).rank(), 1) : 0);
  }
  static Plan plan(Context& context, const Arguments& a, PlanUse use) {
    const int along = dim(context, a);
    const int64_t extent = input_of(a).rank() > 0 ? input_of(a).shape()[along] : 1;
    return {context, index_of(a), extent, {along, a.options.bounds, use}};
  }
};

struct Subscript {
  static auto operands(const Arguments& a) { return std::tie(a.indices); }
  static Shape result_shape(Context& context, const Arguments& a) {
    return index_shape(context, input_of(a), a.indices);
  }
  static IndexPlan plan(Context& context, const Arguments& a, PlanUse use) {
    return IndexPlan::for_index(context, input_of(a), a.indices, {a.options.bounds, use});
  }
};

struct Flat {
  static auto operands(const Arguments& a) { return std::tie(index_of(a)); }
  static Shape result_shape(Context& context, const Arguments& a) {
    return Elements::result_shape(context, a);
  }
  static IndexPlan plan(Context& context, const Arguments& a, PlanUse use) {
    return IndexPlan::for_take(context, input_of(a), index_of(a), {a.options.bounds, use});
  }
};

struct Tuples {
  static auto operands(const Arguments& a) { return std::tie(index_of(a), a.options.batch_dims); }
  static Shape result_shape(Context& /*context*/, const Arguments& a) {
    return gather_nd_shape(input_of(a), index_of(a), a.options.batch_dims);
  }
  static IndexPlan plan(Context& context, const Arguments& a, PlanUse use) {
    return IndexPlan::for_gather_nd(context, input_of(a), index_of(a), a.options.batch_dims,
                                    {a.options.bounds, use});
  }
};

/// `scatter_nd` takes no `batch_dims`.
struct UnbatchedTuples : Tuples {
  static auto operands(const Arguments& a) { return Flat::operands(a); }
};

struct Masked {
  static auto operands(const Arguments& a) { return std::tie(a.values.at("mask")); }
  static Shape result_shape(Context& context, const Arguments& a) {
    return masked_select_shape(context, input_of(a), a.values.at("mask"));
  }
  static IndexPlan plan(Context& context, const Arguments& a, PlanUse use) {
    return IndexPlan::for_masked_select(context, input_of(a), a.values.at("mask"),
                                        {a.options.bounds, use});
  }
};

}  // namespace strew::detail::family
