// `bucketize`, `unique` and `argsort`: the operators that compute indices from values.

#include "ops/kernels/elementwise/binning.hpp"

#include "ops/core/names.hpp"
#include "ops/kernels/group/regroup.hpp"
#include "ops/selection/call.hpp"
#include "ops/selection/grouping.hpp"
#include "ops/selection/scratch.hpp"

namespace strew {

using namespace detail;

namespace {

void check_bucketize(const ConstTensor& input, const ConstTensor& boundaries) {
  for (const auto& [name, dtype] :
       {std::pair{"input", input.dtype()}, {"boundaries", boundaries.dtype()}}) {
    if (dtype >= DType::complex64)
      reject_type(name, " is ", name_of(dtype), ", which has no order");
  }
  if (boundaries.rank() != 1)
    reject("boundaries has shape ", boundaries.shape(), ", but must be a vector");
}

void require_holds(const Tensor& destination, const char* name, int64_t highest) {
  int64_t probe = 0;
  if (!is_integer(destination.dtype()) || !store_element(destination.dtype(), &probe, highest))
    reject(name, " is ", name_of(destination.dtype()), ", which cannot hold ", highest);
}

/// One group for each distinct value, in rising order. Some groups may be empty.
Groups groups_of_equals(Runtime& runtime, const ConstTensor& integers) {
  const int64_t count = integers.size();
  auto [values, greatest] = distances_from_least(runtime, integers);
  const auto grouped = [&](const Positions& keys, std::uint64_t highest) {
    return group_positions(runtime, keys, count, static_cast<int64_t>(highest) + 1);
  };
  // The sort cannot take keys that use all 64 bits. So the high bits are sorted first, and replaced
  // by their dense ranks, which need fewer.
  if (constexpr int low_bits = 4; greatest >> (64 - low_bits) != 0) {
    const Workspace::Scope scope(runtime.workspace);
    const Groups high = without_empty_groups(
        runtime, grouped(high_parts(runtime, values, count, low_bits), greatest >> low_bits));
    set_high_parts(runtime, values, count, low_bits, group_of_each_position(runtime, high, count));
    greatest = static_cast<std::uint64_t>(high.count) << low_bits;
  }
  return grouped({values, true}, greatest);
}

}  // namespace

Shape bucketize_shape(const ConstTensor& input, const ConstTensor& boundaries) {
  as_operator("bucketize", [&] { check_bucketize(input, boundaries); });
  return input.shape();
}

void bucketize(Context& context, const Tensor& result, const ConstTensor& input,
               const ConstTensor& boundaries, const BucketizeOptions& options) {
  as_operator("bucketize", [&] {
    const Call call(context, result, "result");
    Runtime& runtime = call.runtime();
    const ConstTensor values = call.source(input, {"input"});
    const ConstTensor edges = call.source(boundaries, {"boundaries"});
    check_bucketize(input, boundaries);
    require_dtype(result, "result", DType::int64);
    require_shape(result, "result", input.shape());
    if (const auto bad = find_buckets(runtime, result, values, edges, options.right)) {
      reject("boundaries has the value ", fetch_element(runtime, edges, *bad), " at position ",
             *bad, *bad > 0 ? text(", after ", fetch_element(runtime, edges, *bad - 1)) : "",
             ", but must not fall or be NaN");
    }
    runtime.decision = {name_of(Strategy::scalar), "RangePolicy", "a binary search for each value",
                        input.size() * (size_of(input.dtype()) + bytes_of<int64_t>)};
  });
}

int64_t unique(Context& context, const Tensor& values, const Tensor& inverse, const Tensor& counts,
               const ConstTensor& input) {
  return as_operator("unique", [&]() -> int64_t {
    if (!is_integer(input.dtype()))
      reject_type("input is ", name_of(input.dtype()), ", but must have an integer type");
    Call call(context);
    Runtime& runtime = call.runtime();
    call.has_type_of(values, "values");
    call.writes_positions(values, "values", 0);
    call.writes_positions(counts, "counts", input.size());
    call.writes(inverse, "inverse");
    require_shape(inverse, "inverse", input.shape());
    require_holds(inverse, "inverse", max(input.size() - 1, 0));
    const ConstTensor integers = flattened(runtime, call.values(input, "input"));
    if (input.size() == 0) return 0;

    const Groups groups = without_empty_groups(runtime, groups_of_equals(runtime, integers));
    if (groups.count > min(values.size(), counts.size())) {
      reject("input has ", groups.count, " distinct values, but values has room for ",
             values.size(), " and counts for ", counts.size());
    }
    const auto leading = [&](const Tensor& of) {
      return restrided(of, {groups.count}, of.strides());
    };
    const GroupHeads heads = heads_of(runtime, groups);
    take(context, leading(values), integers, heads.firsts.as_vector(call.runtime(), groups.count));
    write_positions(runtime, leading(counts), heads.sizes);
    write_flattened(runtime, inverse, [&](const Tensor& vector) {
      write_positions(runtime, vector, group_of_each_position(runtime, groups, input.size()));
    });
    runtime.decision = {name_of(Strategy::scalar), "RangePolicy",
                        "the values are sorted by their digits",
                        input.size() * (size_of(input.dtype()) + size_of(inverse.dtype()))};
    return groups.count;
  });
}

void argsort(Context& context, const Tensor& order, const ConstTensor& keys) {
  as_operator("argsort", [&] {
    if (!is_integer(keys.dtype()))
      reject_type("keys is ", name_of(keys.dtype()), ", but must have an integer type");
    if (keys.rank() != 1) reject("keys has shape ", keys.shape(), ", but must be a vector");
    Call call(context);
    Runtime& runtime = call.runtime();
    call.writes_positions(order, "order", keys.size() - 1);
    require_shape(order, "order", {keys.size()});
    const ConstTensor integers = call.source(keys, {"keys"});
    if (keys.size() == 0 || runtime.is_dry()) return;
    write_positions(runtime, order, groups_of_equals(runtime, integers).order);
    runtime.decision = {name_of(Strategy::scalar), "RangePolicy",
                        "the keys are sorted by their digits",
                        keys.size() * (size_of(keys.dtype()) + size_of(order.dtype()))};
  });
}

}  // namespace strew
