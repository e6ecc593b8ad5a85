#include "ops/kernels/group/digit_sort.hpp"
#include "ops/kernels/group/team/sort.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

template <class P>
Pairs sort_as(Runtime& runtime, Pairs pairs, Pairs spare, int64_t count, int bits) {
  const DigitSorter<P> sorter{
      runtime, chunk_count(probe_device(*runtime.space), count, threshold::row_overhead_bytes),
      threshold::small_digit_bits};
  const ScanCounts<P> table = sorter.take_counters(int64_t{1} << sorter.digit_bits);
  for (int shift = 0; shift < bits; shift += sorter.digit_bits) {
    const KeyList keys{{pairs.keys.data, INT64_MAX, nullptr, 0, dtype_of<P>()}, 0, 1, count};
    sorter.sort_by_digit(keys, shift, table, static_cast<const P*>(pairs.positions.data),
                         static_cast<P*>(spare.positions.data), static_cast<P*>(spare.keys.data));
    std::swap(pairs, spare);
  }
  return pairs;
}

}  // namespace

Pairs sort_pairs(Runtime& runtime, const Pairs& pairs, const Pairs& spare, int64_t count,
                 int bits) {
  return pairs.keys.is_64_bit ? sort_as<int64_t>(runtime, pairs, spare, count, bits)
                              : sort_as<std::uint32_t>(runtime, pairs, spare, count, bits);
}

}  // namespace strew::detail
