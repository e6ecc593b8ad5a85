#include "ops/kernels/group/group.hpp"

#include "ops/kernels/group/digit_sort.hpp"

namespace strew::detail {
namespace {

template <class P>
struct Sorter {
  static constexpr bool is_64_bit = sizeof(P) == 8;

  Runtime& runtime;
  const Choice& choice;
  DigitSorter<P> digits{runtime, choice.workers, choice.digit_bits};

  [[nodiscard]] Groups counting_sort(const KeyList& keys) const {
    const ScanCounts<P> table = digits.take_counters(keys.reader.extent);
    P* const order = runtime.workspace.take<P>(keys.count);
    digits.sort_by_digit(keys, 0, table, nullptr, order, nullptr);
    const int64_t members = total_of(runtime, table);
    // After the sort, the last chunk's counters hold the end of each group. With a zero in the
    // spare counter before them, they are the `begin` array.
    P* const begin = table.counts + (table.chunks - 1) * table.row_length - 1;
    runtime.clear(begin, sizeof(P));
    return {{}, {begin, is_64_bit}, {order, is_64_bit}, table.buckets, members};
  }

  [[nodiscard]] Groups radix_sort(KeyList keys) const {
    const int64_t extent = keys.reader.extent;
    const ScanCounts<P> table = digits.take_counters(int64_t{1} << choice.digit_bits);
    const auto take = [&] { return runtime.workspace.take<P>(keys.count); };
    P* const orders[] = {take(), take()};
    P* const sorted_keys[] = {take(), take()};
    P* order = nullptr;
    int side = 0;
    for (int shift = 0; shift < 63 && (extent - 1) >> shift > 0; shift += choice.digit_bits) {
      digits.sort_by_digit(keys, shift, table, order, orders[side], sorted_keys[side]);
      const int64_t count = total_of(runtime, table);
      keys = {{sorted_keys[side], extent, keys.reader.fault, 0, dtype_of<P>()}, 0, 1, count};
      order = orders[side];
      side = 1 - side;
    }
    Groups groups = group_sorted_keys(runtime, keys, choice).value();
    groups.order = {order, is_64_bit};
    return groups;
  }

  [[nodiscard]] Groups sort(const KeyList& keys) const {
    return keys.reader.extent <= int64_t{1} << choice.digit_bits ? counting_sort(keys)
                                                                 : radix_sort(keys);
  }
};

}  // namespace

Groups group_keys_by_tasks(Runtime& runtime, const KeyList& keys, const Choice& choice) {
  if (const auto groups = group_sorted_keys(runtime, keys, choice)) return *groups;
  return choice.has_64_bit_positions ? Sorter<int64_t>{runtime, choice}.sort(keys)
                                     : Sorter<std::uint32_t>{runtime, choice}.sort(keys);
}

}  // namespace strew::detail
