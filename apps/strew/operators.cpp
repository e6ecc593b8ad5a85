#include "apps/strew/operators.hpp"

#include "apps/strew/split_steps.hpp"
#include "apps/strew/steps.hpp"

namespace strew::detail {
namespace {

using Names = std::vector<std::string_view>;

const Index& index_of(const Arguments& a) { return a.indices.at(0).value(); }

Select elements(const Arguments& a) { return by_elements(a.options.dim, index_of(a)); }
Select slices(const Arguments& a) { return by_slices(a.options.dim, index_of(a)); }
Select subscript(const Arguments& a) { return by_subscript(a.indices); }
Select flat(const Arguments& a) { return by_flat_index(index_of(a)); }
Select tuples(const Arguments& a) { return by_tuples(index_of(a), a.options.batch_dims); }

template <bool TableBroadcasts>
Select masked(const Arguments& a) {
  return by_mask(a.values.at("mask"), TableBroadcasts);
}

Operator gathering(const char* name, std::string_view index, Names options, Selector selector) {
  options.emplace_back("fill");
  return {
      name,
      {"input", index},
      options,
      [=](Context& context, const Arguments& a) { return gather_step(name, selector, context, a); },
      [=](Context& context, const Arguments& a) {
        return gather_backward_step(name, selector, context, a);
      },
      {"input"}};
}

Operator scattering(const Mirror& op, std::string_view index, Names options, Selector selector) {
  options.insert(options.end(), {"reduce", "include_self", "winners"});
  return {
      op.name,
      {"input", index, "src"},
      options,
      [=](Context& context, const Arguments& a) { return scatter_step(op, selector, context, a); },
      [=](Context& context, const Arguments& a) {
        return scatter_backward_step(op, selector, context, a);
      },
      {"input", "src"},
      op.default_reduce};
}

Operator fusing(Fused op, const Names& operands, Names options) {
  options.insert(options.end(), {"reduce", "winners"});
  return {name_of(op),
          operands,
          options,
          [=](Context& context, const Arguments& a) { return fused_step(op, context, a); },
          [=](Context& context, const Arguments& a) { return fused_backward_step(op, context, a); },
          {"input", "src", "weights"},
          Reduce::sum};
}

Operator splitting(Operator op, const Operator::Prepare& split) {
  op.split = split;
  return op;
}

}  // namespace

const Registry& deck_operators() {
  static const Registry registry{
      gathering("gather", "index", {"dim"}, elements),
      splitting(gathering("index_select", "index", {"dim", "sparse"}, slices), split_index_select),
      gathering("index", "indices", {}, subscript),
      gathering("take", "index", {}, flat),
      gathering("gather_nd", "index", {"batch_dims"}, tuples),
      gathering("masked_select", "mask", {}, masked<true>),
      {"nonzero", {"input"}, {}, nonzero_step},
      scattering(mirror::scatter, "index", {"dim"}, elements),
      splitting(scattering(mirror::index_reduce, "index", {"dim"}, slices), split_index_reduce),
      scattering(mirror::index_put, "indices", {}, subscript),
      scattering(mirror::put, "index", {}, flat),
      scattering(mirror::scatter_nd, "index", {}, tuples),
      scattering(mirror::masked_scatter, "mask", {}, masked<false>),
      // The index of the destinations comes before that of the sources.
      fusing(Fused::segment_reduce, {"src", "offsets"}, {}),
      fusing(Fused::embedding_bag, {"input", "offsets", "index"}, {"weights"}),
      splitting(fusing(Fused::gather_scatter, {"input", "index", "src", "src_index"},
                       {"weights", "include_self"}),
                split_gather_scatter),
  };
  return registry;
}

}  // namespace strew::detail
