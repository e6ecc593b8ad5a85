#include "ops/kernels/exact/cpu/block_total.hpp"

#include "ops/kernels/common/read_ahead.hpp"
#include "ops/kernels/exact/cpu/wide_sum.hpp"

namespace strew::detail {

/// Each SIMD lane sums its items in a double-double. The rounding errors that are left over are
/// summed the same way in further passes, until all are zero. So the time grows with the range of
/// bits that the block's values span.
template <class Real>
void add_block(LongSum<double>& total, const Real* items, int64_t count) {
  const int64_t whole = count / wide_lanes * wide_lanes;
  for (int64_t i = whole; i < count; ++i) total.add(items[i]);
  double leftovers[total_block];
  const auto pass = [&](const auto* from) STREW_LAMBDA {
    auto sum = WideSum<>::empty();
    for (int64_t i = 0; i < whole; i += wide_lanes) {
      ReadAhead::of(from + i, 1, threshold::prefetch_bytes).fetch(0);
      hn::StoreU(sum.template add<std::decay_t<decltype(*from)>>(load_wide(from + i)), wide_doubles,
                 leftovers + i);
    }
    return sum;
  };
  if (whole == 0) return;
  WideSum<> sum = pass(items);
  if (!hn::AllTrue(wide_doubles,
                   hn::IsFinite(sum.lost))) {  // an overflow, or an item that is not finite
    for (int64_t i = 0; i < whole; ++i) total.add(items[i]);
    return;
  }
  for (;; sum = pass(&leftovers[0])) {
    double parts[2][wide_lanes];
    hn::StoreU(sum.high, wide_doubles, parts[0]);
    hn::StoreU(sum.low, wide_doubles, parts[1]);
    for (int lane = 0; lane < wide_lanes; ++lane) {
      total.add(parts[0][lane]);
      if (parts[1][lane] != 0) total.add(parts[1][lane]);
    }
    if (nonzero_lanes(sum.lost) == 0) return;
  }
}

template void add_block(LongSum<double>&, const float*, int64_t);
template void add_block(LongSum<double>&, const double*, int64_t);

}  // namespace strew::detail
