#include "framework/batch/operators/operator_table.hpp"

#include "framework/batch/operators/analysis_steps.hpp"
#include "framework/batch/operators/data_dependent_steps.hpp"
#include "framework/batch/operators/families.hpp"
#include "framework/batch/operators/fused_steps.hpp"
#include "framework/batch/operators/indexing_steps.hpp"
#include "framework/batch/operators/registered.hpp"
#include "framework/batch/operators/split_steps.hpp"

namespace strew::detail {
namespace {

using Names = std::vector<std::string_view>;

template <class Family, auto Gather, auto Backward>
Operator gathering(const char* name, std::string_view index, Names options) {
  options.emplace_back("fill");
  return {name,
          {"input", index},
          options,
          [=](Context& context, const Arguments& a) {
            return gather_step<Family, Gather>(name, context, a);
          },
          [=](Context& context, const Arguments& a) {
            if (a.options.sparse) return sparse_gradient_step(context, a);
            return gather_backward_step<Family, Backward>(text(name, "_backward"), context, a);
          },
          {"input"}};
}

template <class Family, auto Scatter, auto Backward>
Operator scattering(const char* name, std::string_view index, Names options,
                    Reduce default_reduce = Reduce::assign) {
  options.insert(options.end(), {"reduce", "include_self", "winners"});
  return {name,
          {"input", index, "src"},
          options,
          [=](Context& context, const Arguments& a) {
            return scatter_step<Family, Scatter>(name, context, a);
          },
          [=](Context& context, const Arguments& a) {
            return scatter_backward_step<Family, Backward>(text(name, "_backward"), context, a);
          },
          {"input", "src"},
          default_reduce};
}

Operator fusing(const char* name, const Names& operands, Names options,
                const Operator::Prepare& step) {
  options.insert(options.end(), {"reduce", "winners"});
  return {name, operands, options, step, step, {"input", "src", "weights"}, Reduce::sum};
}

std::optional<Bounds> default_bounds_of(const Operator& op) {
  const auto is_among = [](std::string_view name, const Names& names) {
    return std::count(names.begin(), names.end(), name) > 0;
  };
  if (is_among(op.name, {"index", "index_put", "take", "put", "gather_nd", "scatter_nd"}))
    return Bounds::error;
  return is_among("index", op.operands) ? std::optional(Bounds::strict) : std::nullopt;
}

}  // namespace

Registry deck_operators(const std::vector<batch::Operator>& added) {
  using namespace family;
  Registry registry{
      gathering<Elements, gather, gather_backward>("gather", "index", {"dim"}),
      gathering<Slices, index_select, index_select_backward>("index_select", "index",
                                                             {"dim", "sparse"}),
      gathering<Subscript, strew::index, index_backward>("index", "indices", {}),
      gathering<Flat, take, take_backward>("take", "index", {}),
      gathering<Tuples, gather_nd, gather_nd_backward>("gather_nd", "index", {"batch_dims"}),
      gathering<Masked, masked_select, masked_select_backward>("masked_select", "mask", {}),
      {"nonzero", {"input"}, {}, nonzero_step},
      scattering<Elements, scatter, scatter_backward>("scatter", "index", {"dim"}),
      scattering<Slices, index_reduce, index_reduce_backward>("index_reduce", "index", {"dim"},
                                                              Reduce::sum),
      scattering<Subscript, index_put, index_put_backward>("index_put", "indices", {}),
      scattering<Flat, put, put_backward>("put", "index", {}),
      scattering<UnbatchedTuples, scatter_nd, scatter_nd_backward>("scatter_nd", "index", {}),
      scattering<Masked, masked_scatter, masked_scatter_backward>("masked_scatter", "mask", {}),
      // The index of the destinations comes before that of the sources.
      fusing("segment_reduce", {"src", "offsets"}, {}, segment_reduce_step),
      fusing("embedding_bag", {"input", "offsets", "index"}, {"weights"}, embedding_bag_step),
      fusing("gather_scatter", {"input", "index", "src", "src_index"}, {"weights", "include_self"},
             gather_scatter_step),
      {"loop", {"input"}, {"times", "body"}, {}},
  };
  for (Operator& op : registry) op.default_bounds = default_bounds_of(op);
#ifdef STREW_MPI
  for (Operator& op : registry) op.split = split_step_of(op.name);
#endif
  for (const batch::Operator& op : analysis_operators()) add_operator(registry, op);
  for (const batch::Operator& op : added) add_operator(registry, op);
  return registry;
}

}  // namespace strew::detail
