#include <cmath>
#include <vector>

#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/exact.hpp"
#include "ops/kernels/launch/items.hpp"
#include "ops/kernels/reducers/widening.hpp"

namespace strew::detail {
namespace {

template <class V>
struct Terms {
  using Widening = RealWidening<V>;

  const V* values;
  int64_t step;
  const V* weights;
  int64_t weight_step;

  STREW_INLINE double operator()(int64_t i) const {
    const auto value = Widening::widen(values[i * step]);
    return weights != nullptr ? Widening::widen(weights[i * weight_step]) * value : value;
  }
};

/// A lane keeps about 106 bits of its share, and gives whatever those cannot hold to the total.
template <class V>
struct AddShares {
  Terms<V> terms;
  Range items;
  int64_t lanes;
  LongSum<double>* total;

  STREW_INLINE void operator()(int64_t lane) const {
    SpillingSum sum;
    for (int64_t i = items.first + lane; i < items.last; i += lanes) {
      if (const double rest = sum.add(terms(i)); rest != 0) give(rest);
    }
    give(sum.high);
    if (sum.low != 0) give(sum.low);
  }

  STREW_FUNCTION void give(double value) const {
    const Digits item = digits_of(value);
    set_bits_atomically(&total->marks, item.marks);
    STREW_UNROLL_FULLY
    for (int i = 0; i < 3; ++i) {
      if (item.digits[i] != 0) add_relaxed(total->limbs + item.first + i, item.digits[i]);
    }
  }
};

template <class V>
LongSum<double> total_by_lanes(Runtime& runtime, const Terms<V>& terms, int64_t count) {
  constexpr int64_t piece = LongSum<double>::most_load / 2;  // no limb can overflow in one launch
  constexpr int64_t least_per_lane = 64;
  LongSum<double> total;
  for (int64_t first = 0; first < count; first += piece) {
    const Range items{first, min(first + piece, count)};
    const int64_t lanes = min(divide_up(items.size(), least_per_lane), runtime.device.threads);
    auto* const shared = runtime.scratch_zero<LongSum<double>>();
    launch_one_per_lane(runtime, KernelFamily::map, "strew::exact_total", "share of the items",
                        lanes, AddShares<V>{terms, items, lanes, shared});
    LongSum<double> part = runtime.fetch(shared);
    part.carry();
    total.add(part);
  }
  return total;
}

constexpr int total_block_bits = 10;
constexpr int64_t total_block = int64_t{1} << total_block_bits;
/// The most by which one grid may be finer than the last, if a block of parts is to fit in 53 bits.
constexpr double grid_ratio = 0x1p-54 * total_block;

/// Rounds the items to the grids of `coarse` and of a finer number, adds those parts, and leaves
/// the rest in `leftovers`. The parts on one grid add up without error in any order, so vectors can
/// add them. Returns whether anything is left.
bool add_parts(LongSum<double>& total, double coarse, const double* items, double* leftovers,
               int64_t count) {
  const double fine = coarse * grid_ratio;
  double high = 0;
  double low = 0;
  int64_t leftover_bits = 0;
#if !STREW_GPU_COMPILER
#pragma omp simd reduction(+ : high, low) reduction(| : leftover_bits)
#endif
  for (int64_t i = 0; i < count; ++i) {
    const double upper = (items[i] + coarse) - coarse;
    const double rest = items[i] - upper;
    const double lower = (rest + fine) - fine;
    high += upper;
    low += lower;
    leftovers[i] = rest - lower;
    leftover_bits |= bits_as<int64_t>(rest - lower);
  }
  total.add(high);
  total.add(low);
  return (leftover_bits & INT64_MAX) != 0;
}

/// `items` may be `buffer`, which is overwritten.
void add_block(LongSum<double>& total, const double* items, double* buffer, int64_t count) {
  int64_t largest = 0;
  int64_t common_bits = -1;
  for (int64_t i = 0; i < count; ++i) {
    largest = max(largest, bits_as<int64_t>(items[i]) & INT64_MAX);
    common_bits &= bits_as<int64_t>(items[i]);
  }
  if (largest == 0) return total.add(bits_as<double>(common_bits));
  if (const auto top = bits_as<double>(largest); top < 0x1p900) {
    // Each pass takes 88 bits. More of them would cost more than adding the items one by one.
    constexpr int most_passes = 12;
    double coarse = std::ldexp(3.0, std::ilogb(top) + total_block_bits - 1);
    for (int pass = 0; pass < most_passes && coarse > 0x1p-900; ++pass) {
      if (!add_parts(total, coarse, std::exchange(items, buffer), buffer, count)) return;
      coarse *= grid_ratio * grid_ratio;
    }
  }
  for (int64_t i = 0; i < count; ++i) total.add(items[i]);
}

template <class V>
LongSum<double> total_by_tasks(const Runtime& runtime, const Terms<V>& given, int64_t count) {
  const char* const label = "strew::exact_total";
  const int64_t grain =
      round_up(task_grain(runtime.device, count, bytes_of<V>, label), total_block);
  std::vector<LongSum<double>> sums(static_cast<std::size_t>(divide_up(count, grain)));
  launch(runtime, label, std::ssize(sums), [&](int64_t task) {
    const Terms<V> terms = given;
    const Range range = task_range(task, grain, count);
    LongSum<double> sum;
    double buffer[total_block];
    for (int64_t first = range.first; first < range.last; first += total_block) {
      const int64_t size = min(total_block, range.last - first);
      const double* items = buffer;
      if constexpr (std::is_same_v<V, double>) {
        if (terms.step == 1 && terms.weights == nullptr) items = terms.values + first;
      }
      if (items == buffer) {
        for (int64_t i = 0; i < size; ++i) buffer[i] = terms(first + i);
      }
      add_block(sum, items, buffer, size);
    }
    sums[static_cast<std::size_t>(task)] = sum;
  });
  LongSum<double> total;
  for (const LongSum<double>& sum : sums) total.add(sum);
  return total;
}

}  // namespace

LongSum<double> exact_total(Runtime& runtime, const ConstTensor& values, const Weights& weights) {
  LongSum<double> total;
  with_real_widening(values.dtype(), [&](auto widening) {
    using V = typename decltype(widening)::Value;
    const Terms<V> terms{static_cast<const V*>(values.data()), values.strides()[0],
                         static_cast<const V*>(weights.data), weights.step};
    total = runtime.device.is_gpu ? total_by_lanes(runtime, terms, values.size())
                                  : total_by_tasks(runtime, terms, values.size());
  });
  return total;
}

}  // namespace strew::detail
