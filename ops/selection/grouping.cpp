#include "ops/selection/grouping.hpp"

#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/kernels/exact/cpu/short_groups.hpp"
#include "ops/kernels/group/group.hpp"
#include "ops/kernels/group/regroup.hpp"
#include "ops/kernels/group/team/run_map.hpp"
#include "ops/kernels/reduce/cpu/direct/planned_segments.hpp"
#include "ops/kernels/resolve/sample.hpp"
#include "ops/policy/chooser.hpp"
#include "ops/selection/index_resolver.hpp"

namespace strew::detail {
namespace {

DimSet indexed_dims(const Selection& selection) {
  DimSet dims;
  for (const IndexedAxis& axis : selection.axes) dims.add(axis.dims);
  return dims;
}

Shape extents_within(const Shape& table, const DimSet& dims) {
  Shape extents;
  for (int d = 0; d < table.rank(); ++d) extents.push_back(dims.has(d) ? table[d] : 1);
  return extents;
}

/// Whether all slices have the same indices.
bool has_one_list(const Selection& selection) {
  for (int d = 0; d < selection.shape.rank(); ++d) {
    if (selection.table_dims[d] != Selection::no_dim && selection.varies_along(d)) return false;
  }
  return true;
}

/// Fills in a Grouping except for its groups. A table dimension along which the index varies
/// becomes part of the key.
Grouping grouping_layout(const Selection& selection) {
  Grouping grouping{selection.shape,
                    selection.table_dims,
                    extents_within(selection.table_shape, indexed_dims(selection)),
                    filled_shape(selection.shape.rank(), 0),
                    {}};
  int64_t stride = 1;
  for (int d = selection.shape.rank() - 1; d >= 0; --d) {
    if (selection.table_dims[d] == Selection::no_dim) {
      grouping.numbering[d] = stride;
      stride *= selection.shape[d];
    } else if (selection.varies_along(d)) {
      grouping.key_extents[static_cast<int>(selection.table_dims[d])] = selection.shape[d];
      grouping.table_dims[d] = Selection::no_dim;
    }
  }
  return grouping;
}

/// Precomputes each owner's segments for the strategy `direct`; null if it would not be chosen.
std::shared_ptr<const PlannedSegments> segments_for(Runtime& runtime, KeyList keys,
                                                    const Groups& groups) {
  if (keys.count < threshold::sampled_count || groups.members == 0 ||
      keys.reader.extent > INT32_MAX)
    return nullptr;
  const auto planned = std::make_shared<PlannedSegments>();
  bool has_runs = groups.may_have_group_of(run_length);
  const bool is_sorted = groups.order.data == nullptr;
  if (has_runs && !is_sorted && groups.members >= groups.count * threshold::numbered_mean_list &&
      keys.count <= INT32_MAX) {
    keys = plan_runs(runtime, groups, keys.count,
                     std::bind_front(group_positions, std::ref(runtime)), planned->runs);
    has_runs = false;
  }
  Features features{.count = keys.count,
                    .extent = keys.reader.extent,
                    .long_list = has_runs ? Likelihood::likely : Likelihood::none};
  describe_sample(sample_keys(runtime, keys), features);
  features.looks_sorted = is_sorted;
  const int64_t owners = planned_owners(features, runtime.device);
  if (owners == 0) return nullptr;
  planned->spread = features.spread;
  plan_segments(runtime, keys, owners, *planned);
  return planned;
}

}  // namespace

int64_t Grouping::positions() const {
  int64_t count = 1;
  for (int d = 0; d < shape.rank(); ++d) count *= table_dims[d] == Selection::no_dim ? shape[d] : 1;
  return count;
}

Groups group_positions(Runtime& runtime, const Positions& keys, int64_t count, int64_t extent) {
  if (count == 0 || extent == 0) return {};
  const Choice choice = choose_sort(count, extent, runtime.device);
  return group_keys(
      runtime, {{keys.data, extent, nullptr, 0, keys.dtype(), Bounds::skip}, 0, 1, count}, choice);
}

Grouping by_rows(const Groups& groups, int64_t extent, const Shape& source) {
  Grouping grouping{source, {Selection::no_dim}, filled_shape(source.rank(), 1), {}, groups};
  for (int d = 1; d < source.rank(); ++d) grouping.table_dims.push_back(d);
  grouping.key_extents[0] = extent;
  return grouping;
}

Grouping group(Runtime& runtime, const Selection& selection, std::optional<Bounds> bounds,
               bool for_every_row) {
  Grouping grouping = grouping_layout(selection);
  if (selection.plan) {
    check_planned_bounds(selection.plan->bounds, bounds);
    grouping.groups = for_every_row ? selection.plan->every_row : selection.plan->filled;
    return grouping;
  }
  const IndexResolver resolver(runtime, selection, row_major_strides(grouping.key_extents), bounds);
  const CombinedKeys keys = resolver.combined(true);
  grouping.groups = group_positions(runtime, keys.values, keys.count, keys.reader.extent);
  return grouping;
}

Positions compact_indexed_rows(Runtime& runtime, Groups& groups, const Tensor& rows, int64_t room) {
  groups = without_empty_groups(runtime, groups);
  if (groups.count > min(rows.size(), room)) {
    reject("index names ", groups.count, " distinct rows, but rows has room for ", rows.size(),
           " and sums for ", room);
  }
  write_positions(runtime, restrided(rows, {groups.count}, rows.strides()), groups.key);
  return std::exchange(groups.key, {});
}

Positions PlanMemory::keep(const Runtime& runtime, const Positions& values, int64_t count) {
  if (values.data == nullptr) return values;
  const int64_t bytes = count * size_of(values.dtype());
  const std::shared_ptr<void> copy = allocate_bytes("strew::plan", bytes, runtime.site());
  runtime.copy(copy.get(), runtime.memory(), values.data, runtime.memory(), bytes);
  arrays_.emplace_back(copy.get(), values.dtype(), Shape{count}, Shape{1}, runtime.memory(), copy);
  return {copy.get(), values.is_64_bit};
}

void PlanMemory::require_reachable(const Runtime& runtime) const {
  if (!arrays_.empty()) require_reachable_plan(runtime, arrays_.front());
}

Groups PlanMemory::keep(Runtime& runtime, const Groups& groups) {
  return with_maps(runtime, {keep(runtime, groups.key, groups.count),
                             keep(runtime, groups.begin, groups.count + 1),
                             keep(runtime, groups.order, groups.members), groups.count,
                             groups.members, longest_group(runtime, groups)});
}

Groups PlanMemory::with_maps(Runtime& runtime, Groups groups) {
  groups.maps = {};
  if (!runtime.device.is_gpu || groups.members == 0) return groups;
  groups.maps = {
      keep(runtime, with_window_map(runtime, groups).maps.of_window, window_entries(groups)),
      keep(runtime, map_stretches(runtime, groups, planned_stretch),
           stretch_entries(groups, planned_stretch))};
  return groups;
}

Selection planned_selection(Runtime& runtime, const Selection& selection,
                            std::optional<Bounds> bounds, bool with_groups) {
  const auto plan = std::make_shared<PlannedGroups>();
  plan->bounds = bounds.value_or(selection.default_bounds);
  const DimSet dims = indexed_dims(selection);
  const Shape extents = extents_within(selection.table_shape, dims);
  const CombinedKeys keys =
      IndexResolver(runtime, selection, row_major_strides(extents), bounds).combined(false);
  const ConstTensor copy =
      plan->memory.keep(runtime, keys.values, keys.count).as_vector(runtime, keys.count);
  Selection planned = selection;
  planned.axes = {
      {copy, {}, IndexedAxis::flattened, dims, element_count(extents), keys.index_strides}};
  if (with_groups) {
    const Groups groups = group(runtime, planned, Bounds::skip).groups;
    plan->filled = plan->memory.keep(runtime, without_empty_groups(runtime, groups));
    plan->every_row = plan->filled;
    plan->short_groups = std::make_shared<ShortGroups>();
    if (groups.key.data == nullptr) {
      plan->every_row.key = {};
      plan->every_row.count = groups.count;
      plan->every_row.begin = plan->memory.keep(runtime, groups.begin, groups.count + 1);
      plan->every_row = plan->memory.with_maps(runtime, plan->every_row);
    }
    if (!runtime.device.is_gpu && has_one_list(planned)) {
      KeyReader reader = keys.reader;
      reader.data = copy.data();
      plan->segments = segments_for(runtime, {reader, 0, 1, keys.count}, plan->filled);
    }
  }
  planned.plan = plan;
  return planned;
}

void check_planned_bounds(Bounds planned, std::optional<Bounds> asked) {
  if (asked && asked != planned && !(asked == Bounds::error && planned == Bounds::strict))
    reject("bounds is ", name_of(*asked), ", but the plan was made with ", name_of(planned));
}

void check_planned_use(PlanUse planned, PlanUse asked) {
  if (planned != PlanUse::all && planned != asked)
    reject("the plan was made only for PlanUse::",
           planned == PlanUse::gather ? "gather" : "reduce");
}

}  // namespace strew::detail
