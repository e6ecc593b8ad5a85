#include "ops/selection/fused_indices.hpp"

#include "ops/core/layout.hpp"
#include "ops/kernels/group/regroup.hpp"
#include "ops/kernels/resolve/resolve.hpp"
#include "ops/selection/index_resolver.hpp"

namespace strew::detail {
namespace {

/// A hint for the error message, for offsets that follow another library's convention.
const char* offsets_advice(int64_t bad_position, int64_t length, int base) {
  if (bad_position == 0 && base == 0) {
    return "; if they count from 1, set index_base = 1; if they are the ends of the segments, put "
           "a 0 before them; if they are part of a longer list, subtract the first from all";
  }
  if (bad_position == 0) return "; if they count from 0, leave out index_base";
  return bad_position == length - 1 ? "; the last entry is where the last segment ends" : "";
}

/// One end of every edge: all source rows, or all destination rows.
struct End {
  Positions keys;
  int64_t extent;
};

End checked_end(const Call& call, const Index& index, const char* name, int64_t extent,
                Bounds bounds) {
  const Selection selection = select_slices(call, {extent}, 0, index, {name});
  if (call.runtime().is_dry()) return {{}, extent};
  return {IndexResolver(call.runtime(), selection, {1}, bounds).combined(false).values, extent};
}

/// The keys of `end`, also marked as skipped wherever the key of `other` is.
Positions keys_of_unskipped_edges(Runtime& runtime, const End& end, const End& other,
                                  int64_t count) {
  KeySum sum{.rank = 1, .extents = {count}};
  for (const End* term : {&end, &other}) {
    sum.digit[sum.terms].weight = term == &end ? 1 : 0;
    sum.term[sum.terms] = {
        {term->keys.data, term->extent, nullptr, 0, term->keys.dtype(), Bounds::skip},
        {1},
        {sum.terms, sum.terms + 1}};
    ++sum.terms;
  }
  const auto keys = Positions::take(runtime.workspace, count, Positions::needs_64_bits(end.extent));
  resolve(runtime, sum, keys);
  return keys;
}

FusedGroups grouped_by(Runtime& runtime, const End& end, const End& other, int64_t count,
                       bool has_skipped) {
  const Positions keys =
      has_skipped ? keys_of_unskipped_edges(runtime, end, other, count) : end.keys;
  const Groups groups = group_positions(runtime, keys, count, end.extent);
  return {groups, gather_positions(runtime, other.keys, groups.order, groups.members)};
}

Groups segments_of(const Call& call, const Index& operand, int64_t count) {
  Runtime& runtime = call.runtime();
  if (runtime.is_dry()) return {};
  const Index offsets = call.source(operand, {"offsets"});
  const ConstTensor& values = offsets.values();
  const int base = offsets.base();
  const auto begin =
      Positions::take(runtime.workspace, values.size(), Positions::needs_64_bits(count));
  const KeyReader reader{values.data(), count + 1, nullptr, base, values.dtype(), Bounds::skip};
  if (const auto bad = read_offsets(runtime, reader, values.strides()[0], values.size(), begin)) {
    throw IndexError(text("offsets has the value ", fetch_element(runtime, values, *bad),
                          " at position ", *bad, ", but must run from ", base, " to ", count + base,
                          " without falling", offsets_advice(*bad, values.size(), base)));
  }
  return {.begin = begin, .count = values.size() - 1, .members = count};
}

FusedIndices checked_plan(const FusedIndices& plan, int64_t extent, int64_t source_extent,
                          std::optional<Bounds> asked) {
  if (plan.op != Fused::segment_reduce) check_planned_bounds(plan.bounds, asked);
  if (extent != plan.extent || source_extent != plan.source_extent) {
    reject("the plan reduces ", plan.source_extent, " rows into ", plan.extent,
           ", but the operands have ", source_extent, " and ", extent);
  }
  return {plan.op,     plan.shape,          extent,        source_extent,
          plan.bounds, plan.by_destination, plan.by_source};
}

}  // namespace

int64_t segment_count(const Index& offsets) {
  const ConstTensor& values = offsets.values();
  require_integers(values, {"offsets"});
  if (values.rank() != 1 || values.size() == 0) {
    reject("offsets has shape ", values.shape(),
           ", but must be a vector with one more entry than there are segments");
  }
  return values.size() - 1;
}

std::vector<int64_t> host_offsets(Context& context, const Index& offsets, int64_t rows) {
  return as_operator("segment_reduce", [&] {
    const Call call(context);
    const Groups segments = segments_of(call, offsets, rows);
    const ConstTensor checked = call.runtime().in_memory(
        segments.begin.as_vector(call.runtime(), segments.count + 1), Memory::host);
    std::vector<int64_t> values(static_cast<std::size_t>(checked.size()));
    for (int64_t i = 0; int64_t & value : values) value = Positions::of(checked)[i++];
    return values;
  });
}

FusedIndices group_fused_indices(const Call& call, const FusedOperands& operands, int64_t extent,
                                 int64_t source_extent, std::optional<Bounds> asked, Ends ends) {
  Runtime& runtime = call.runtime();
  if (operands.plan != nullptr) {
    operands.plan->memory.require_reachable(runtime);
    return checked_plan(*operands.plan, extent, source_extent, asked);
  }
  const Bounds bounds = asked.value_or(Bounds::strict);
  const bool has_offsets = operands.op != Fused::gather_scatter;
  if (operands.op == Fused::segment_reduce) {
    return {operands.op, {source_extent},
            extent,      source_extent,
            bounds,      {segments_of(call, *operands.destinations, source_extent), {}}};
  }

  FusedIndices indices{operands.op, operands.sources->values().shape(), extent, source_extent,
                       bounds};
  const int64_t count = element_count(indices.shape);
  const bool has_skipped = bounds == Bounds::skip;
  End destinations{{}, extent};
  if (!has_offsets) {
    require_shape(operands.sources->values(), "src_index", operands.destinations->values().shape());
    destinations = checked_end(call, *operands.destinations, "index", extent, bounds);
  }
  const End sources = checked_end(call, *operands.sources, has_offsets ? "index" : "src_index",
                                  source_extent, bounds);
  if (runtime.is_dry()) return indices;
  if (has_offsets) {
    indices.by_destination = {segments_of(call, *operands.destinations, count), sources.keys};
    if (has_skipped || ends.source)
      destinations.keys = group_of_each_position(runtime, indices.by_destination.groups, count);
  }
  if (ends.destination && (has_skipped || !has_offsets)) {
    indices.by_destination = grouped_by(runtime, destinations, sources, count, has_skipped);
  }
  if (ends.source)
    indices.by_source = grouped_by(runtime, sources, destinations, count, has_skipped);
  return indices;
}

std::shared_ptr<const FusedIndices> plan_fused_indices(const char* name, Context& context,
                                                       const FusedOperands& operands,
                                                       int64_t extent, int64_t source_extent,
                                                       std::optional<Bounds> bounds) {
  return as_operator(name, [&] {
    const Call call(context);
    require_extent(extent);
    require_extent(source_extent);
    auto indices = std::make_shared<FusedIndices>(
        group_fused_indices(call, operands, extent, source_extent, bounds, {}));
    for (FusedGroups* grouped : {&indices->by_destination, &indices->by_source}) {
      grouped->groups = indices->memory.keep(call.runtime(), grouped->groups);
      grouped->rows = indices->memory.keep(call.runtime(), grouped->rows, grouped->groups.members);
    }
    return indices;
  });
}

}  // namespace strew::detail
