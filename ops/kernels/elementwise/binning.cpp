#include "ops/kernels/elementwise/binning.hpp"

#include "ops/core/element.hpp"
#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/elementwise/lines.hpp"
#include "strew/half.hpp"

namespace strew::detail {
namespace {

/// Any int64 or uint64, so that the two compare exactly.
struct AnyInteger {
  std::uint64_t low = 0;
  bool is_negative = false;

  AnyInteger() = default;
  template <class T>
  STREW_INLINE explicit AnyInteger(T value)
      : low(static_cast<std::uint64_t>(value)),
        is_negative(!std::is_same_v<T, std::uint64_t> && static_cast<int64_t>(value) < 0) {}

  STREW_INLINE bool operator<=(const AnyInteger& other) const {
    return is_negative == other.is_negative ? low <= other.low : is_negative;
  }
};

/// Elements whose type is known only at run time. The branch on it is always predicted.
struct RealElements {
  const void* data;
  DType dtype;

  template <class As>
  [[nodiscard]] STREW_INLINE As get(int64_t offset) const {
    if constexpr (std::is_same_v<As, double>) {
      if (dtype == DType::float64) return load<double>(offset);
      if (dtype == DType::float32) return load<float>(offset);
      if (dtype == DType::float16) return to_float(load<Float16>(offset));
      if (dtype == DType::bfloat16) return to_float(load<BFloat16>(offset));
    }
    switch (dtype) {
      case DType::int8: return static_cast<As>(load<std::int8_t>(offset));
      case DType::int16: return static_cast<As>(load<std::int16_t>(offset));
      case DType::int32: return static_cast<As>(load<std::int32_t>(offset));
      case DType::int64: return static_cast<As>(load<std::int64_t>(offset));
      case DType::uint16: return static_cast<As>(load<std::uint16_t>(offset));
      case DType::uint32: return static_cast<As>(load<std::uint32_t>(offset));
      case DType::uint64: return static_cast<As>(load<std::uint64_t>(offset));
      default: return static_cast<As>(load<std::uint8_t>(offset));
    }
  }

  template <class T>
  [[nodiscard]] STREW_INLINE T load(int64_t offset) const {
    return static_cast<const T*>(data)[offset];
  }
};

template <class Number>
struct ReadBoundaries {
  RealElements boundaries;
  int64_t step;
  int64_t count;
  Number* to;
  int64_t* from_first_bad;  // the number of boundaries from the first bad one to the end

  STREW_FUNCTION void operator()(int64_t i) const {
    to[i] = boundaries.get<Number>(i * step);
    if (!(boundaries.get<Number>(max(i - 1, 0) * step) <= to[i]))
      update_maximum(from_first_bad, count - i);
  }
};

template <class Number>
struct FindBuckets {
  /// Binary searches that run in lockstep, so that their load latencies overlap.
  static constexpr int batch = STREW_DEVICE_PASS ? 1 : 8;

  ElementLines lines;
  int64_t* result;
  RealElements input;
  const Number* boundaries;
  int64_t count;
  bool right;

  STREW_FUNCTION void operator()(Range items) const {
    lines.each(items, [&](const Offsets& at, int64_t length) STREW_LAMBDA {
      for (int64_t first = 0; first < length; first += batch)
        right ? search<true>(at, first, length) : search<false>(at, first, length);
    });
  }

  /// Whether the value's bucket lies above this boundary. A NaN is above all of them.
  template <bool Right>
  STREW_INLINE static bool passes(const Number& value, const Number& boundary) {
    if constexpr (Right && std::is_same_v<Number, double>) {
      return !(value < boundary);
    } else {
      return Right ? boundary <= value : !(value <= boundary);
    }
  }

  template <bool Right>
  STREW_INLINE void search(const Offsets& at, int64_t first, int64_t length) const {
    const Offsets step = lines.line.step;
    Number values[batch];
    int64_t passed[batch]{};
    for (int i = 0; i < batch; ++i)
      values[i] = input.get<Number>(at.table + min(first + i, length - 1) * step.table);
    for (int64_t left = count; left > 0; left /= 2) {
      const int64_t half = (left + 1) / 2;
      for (int i = 0; i < batch; ++i)
        passed[i] += half & -int64_t{passes<Right>(values[i], boundaries[passed[i] + half - 1])};
    }
    for (int i = 0; i < batch && first + i < length; ++i)
      result[at.dense + (first + i) * step.dense] = passed[i];
  }
};

template <class Number>
std::optional<int64_t> find_buckets_as(Runtime& runtime, const Tensor& result,
                                       const ConstTensor& input, const ConstTensor& boundaries,
                                       bool right) {
  const int64_t count = boundaries.size();
  auto* const sorted = runtime.workspace.take<Number>(count);
  auto* const from_first_bad = runtime.scratch_zero<int64_t>();
  if (count > 0) {
    launch_items(runtime, "strew::boundaries", count,
                 ReadBoundaries<Number>{{boundaries.data(), boundaries.dtype()},
                                        boundaries.strides()[0],
                                        count,
                                        sorted,
                                        from_first_bad});
  }
  if (const int64_t found = runtime.fetch(from_first_bad); found > 0) return count - found;
  if (result.size() == 0) return std::nullopt;
  launch_items(
      runtime, "strew::bucketize", result.size(),
      FindBuckets<Number>{{result.shape(), result.strides(), input.strides(), input.strides()},
                          static_cast<int64_t*>(result.data()),
                          {input.data(), input.dtype()},
                          sorted,
                          count,
                          right});
  return std::nullopt;
}

/// Maps integers to int64, preserving their order, and finds the minimum and maximum.
struct OrderIntegers {
  RealElements integers;
  int64_t step;
  std::uint64_t* to;
  int64_t* extremes;  // the greatest, and the complement of the least

  STREW_FUNCTION void operator()(Range items) const {
    const std::uint64_t flip = integers.dtype == DType::uint64 ? std::uint64_t{1} << 63 : 0;
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    for (int64_t i = items.first; i < items.last; ++i) {
      to[i] = integers.get<std::uint64_t>(i * step) ^ flip;
      least = min(least, static_cast<int64_t>(to[i]));
      greatest = max(greatest, static_cast<int64_t>(to[i]));
    }
    update_maximum(extremes, greatest);
    update_maximum(extremes + 1, ~least);
  }
};

struct SubtractLeast {
  std::uint64_t* values;
  std::uint64_t least;

  STREW_INLINE void operator()(int64_t i) const { values[i] -= least; }
};

struct TakeHighParts {
  const std::uint64_t* values;
  int bits;
  Positions high;

  STREW_INLINE void operator()(int64_t i) const {
    high.set(i, static_cast<int64_t>(values[i] >> bits));
  }
};

struct SetHighParts {
  std::uint64_t* values;
  int bits;
  Positions high;

  STREW_INLINE void operator()(int64_t i) const {
    values[i] = static_cast<std::uint64_t>(high[i]) << bits | (values[i] & ((1U << bits) - 1));
  }
};

struct FindGroupHeads {
  Groups groups;
  GroupHeads heads;

  STREW_INLINE void operator()(int64_t group) const {
    heads.sizes.set(group, groups.begin[group + 1] - groups.begin[group]);
    heads.firsts.set(group, groups.order[groups.begin[group]]);
  }
};

}  // namespace

std::optional<int64_t> find_buckets(Runtime& runtime, const Tensor& result,
                                    const ConstTensor& input, const ConstTensor& boundaries,
                                    bool right) {
  return is_real_float(input.dtype()) || is_real_float(boundaries.dtype())
             ? find_buckets_as<double>(runtime, result, input, boundaries, right)
             : find_buckets_as<AnyInteger>(runtime, result, input, boundaries, right);
}

Distances distances_from_least(Runtime& runtime, const ConstTensor& integers) {
  auto* const values = runtime.workspace.take<std::uint64_t>(integers.size());
  auto* const extremes = runtime.workspace.take<int64_t>(2);
  int64_t found[] = {INT64_MIN, INT64_MIN};
  runtime.copy(extremes, runtime.memory(), found, Memory::host, sizeof found);
  launch_items(
      runtime, "strew::extremes", integers.size(),
      OrderIntegers{{integers.data(), integers.dtype()}, integers.strides()[0], values, extremes});
  runtime.copy(found, Memory::host, extremes, runtime.memory(), sizeof found);
  const auto least = static_cast<std::uint64_t>(~found[1]);
  launch_items(runtime, "strew::distances", integers.size(), SubtractLeast{values, least});
  return {values, static_cast<std::uint64_t>(found[0]) - least};
}

Positions high_parts(Runtime& runtime, const std::uint64_t* values, int64_t count, int bits) {
  const Positions high = Positions::take(runtime.workspace, count, true);
  launch_items(runtime, "strew::high_parts", count, TakeHighParts{values, bits, high});
  return high;
}

void set_high_parts(const Runtime& runtime, std::uint64_t* values, int64_t count, int bits,
                    const Positions& high) {
  launch_items(runtime, "strew::high_parts", count, SetHighParts{values, bits, high});
}

GroupHeads heads_of(Runtime& runtime, const Groups& groups) {
  const bool is_64_bit = Positions::needs_64_bits(groups.members);
  const GroupHeads heads{Positions::take(runtime.workspace, groups.count, is_64_bit),
                         Positions::take(runtime.workspace, groups.count, is_64_bit)};
  launch_items(runtime, "strew::group_heads", groups.count, FindGroupHeads{groups, heads});
  return heads;
}

}  // namespace strew::detail
