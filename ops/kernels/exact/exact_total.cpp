#include <vector>

#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/cpu/block_total.hpp"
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

  STREW_INLINE auto operator()(int64_t i) const {
    const auto value = Widening::widen(values[i * step]);
    return weights != nullptr ? Widening::widen(weights[i * weight_step]) * value : value;
  }
};

/// Each lane sums its items in a double-double, and adds what does not fit to the shared long sum
/// atomically.
template <class V>
struct AddShares {
  Terms<V> terms;
  Range items;
  int64_t lanes;
  LongSum<double>* total;

  STREW_INLINE void operator()(int64_t lane) const {
    SpillingSum sum;
    for (int64_t i = items.first + lane; i < items.last; i += lanes) {
      if (const double rest = sum.add(terms(i)); rest != 0) add_to_total(rest);
    }
    add_to_total(sum.high);
    if (sum.low != 0) add_to_total(sum.low);
  }

  STREW_FUNCTION void add_to_total(double value) const {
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
    using Real = typename RealWidening<V>::Wide;
    Real buffer[total_block];
    for (int64_t first = range.first; first < range.last; first += total_block) {
      const int64_t size = min(total_block, range.last - first);
      const Real* items = buffer;
      if constexpr (std::is_same_v<V, Real>) {
        if (terms.step == 1 && terms.weights == nullptr) items = terms.values + first;
      }
      for (int64_t i = 0; items == buffer && i < size; ++i) buffer[i] = terms(first + i);
      add_block(sum, items, size);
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
