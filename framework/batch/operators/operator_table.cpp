#include "framework/batch/operators/operator_table.hpp"

#include "framework/batch/operators/analysis_steps.hpp"
#include "framework/batch/operators/indexing_steps.hpp"
#include "framework/batch/operators/registered.hpp"
#include "framework/batch/operators/split_steps.hpp"

namespace strew::detail {
namespace {

using Names = std::vector<std::string_view>;

Operator gathering(Family family, std::string_view index, Names options) {
  options.emplace_back("fill");
  const FamilyTraits& traits = traits_of(family);
  const auto step = std::bind_front(gather_step, family);
  return {traits.gather.forward, {"input", index},     options, step, {"input"},
          Reduce::assign,        traits.default_bounds};
}

Operator reducing(Family family, const Names& operands, const Names& options) {
  const FamilyTraits& traits = traits_of(family);
  const auto step = std::bind_front(reduce_step, family);
  const Names gradients =
      is_fused(family) ? Names{"input", "src", "weights"} : Names{"input", "src"};
  return {traits.reduce.forward, operands, options, step, gradients, traits.default_reduce,
          traits.default_bounds};
}

Operator scattering(Family family, std::string_view index, Names options) {
  options.insert(options.end(), {"reduce", "include_self", "winners"});
  return reducing(family, {"input", index, "src"}, options);
}

}  // namespace

Registry deck_operators(const std::vector<batch::Operator>& added) {
  Registry registry{
      gathering(Family::gather, "index", {"dim"}),
      gathering(Family::index_select, "index", {"dim", "sparse"}),
      gathering(Family::index, "indices", {}),
      gathering(Family::take, "index", {}),
      gathering(Family::gather_nd, "index", {"batch_dims"}),
      gathering(Family::masked_select, "mask", {}),
      {"nonzero", {"input"}, {}, nonzero_step},
      scattering(Family::gather, "index", {"dim"}),
      scattering(Family::index_select, "index", {"dim"}),
      scattering(Family::index, "indices", {}),
      scattering(Family::take, "index", {}),
      scattering(Family::gather_nd, "index", {}),
      scattering(Family::masked_select, "mask", {}),
      // The index of the destinations comes before that of the sources.
      reducing(Family::segment_reduce, {"src", "offsets"}, {"reduce", "winners"}),
      reducing(Family::embedding_bag, {"input", "offsets", "index"},
               {"weights", "reduce", "winners"}),
      reducing(Family::gather_scatter, {"input", "index", "src", "src_index"},
               {"weights", "include_self", "reduce", "winners"}),
      {"loop", {"input"}, {"times", "body"}, {}},
  };
#ifdef STREW_MPI
  for (Operator& op : registry) op.split = split_step_of(op.name);
#endif
  for (const batch::Operator& op : analysis_operators()) add_operator(registry, op);
  for (const batch::Operator& op : added) add_operator(registry, op);
  return registry;
}

}  // namespace strew::detail
