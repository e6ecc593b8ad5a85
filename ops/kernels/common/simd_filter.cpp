#include "ops/kernels/common/simd_filter.hpp"

#include <algorithm>

#define STREW_SCALABLE_VECTORS
#include "ops/kernels/common/highway.hpp"

namespace strew::detail {

Filtered filter_in_range(const std::int32_t* keys, int64_t count, Range rows, std::int32_t first,
                         ReadAhead more, std::int32_t* kept, std::int32_t* positions) {
  const hn::CappedTag<std::int32_t, filter_padding> tag;
  const hn::RebindToUnsigned<decltype(tag)> unsigned_tag;
  const auto lanes = static_cast<std::int32_t>(hn::Lanes(tag));
  const auto low = static_cast<std::uint32_t>(rows.first);
  const auto size = static_cast<std::uint32_t>(rows.size());
  // Flipping the top bits turns the unsigned comparison into a signed one, which AVX2 has.
  const auto lows = hn::Set(tag, static_cast<std::int32_t>(low ^ 1U << 31));
  const auto sizes = hn::Set(tag, static_cast<std::int32_t>(size ^ 1U << 31));
  auto places = hn::Iota(tag, first);
  auto greatest_lanes = hn::Zero(unsigned_tag);
  int64_t selected = 0;
  int64_t i = 0;
  constexpr int64_t line = cache_line / bytes_of<std::int32_t>;
  while (i + line <= count) {
    more.fetch(i);
    if (more.bytes_per_item > bytes_of<std::int32_t>) more.fetch(i + line / 2);
    for (int64_t done = 0; done < line; done += lanes, i += lanes) {
      const auto some = hn::LoadU(tag, keys + i);
      greatest_lanes = hn::Max(greatest_lanes, hn::BitCast(unsigned_tag, some));
      const auto is_inside = hn::Lt(hn::Sub(some, lows), sizes);
      // CompressStore would use AVX-512's compress-to-memory, which is very slow on AMD's Zen 4.
      hn::StoreU(hn::Compress(some, is_inside), tag, kept + selected);
      hn::StoreU(hn::Compress(places, is_inside), tag, positions + selected);
      places = hn::Add(places, hn::Set(tag, lanes));
      selected += static_cast<int64_t>(hn::CountTrue(tag, is_inside));
    }
  }
  std::uint32_t greatest = hn::GetLane(hn::MaxOfLanes(unsigned_tag, greatest_lanes));
  for (; i < count; ++i) {
    greatest = std::max(greatest, static_cast<std::uint32_t>(keys[i]));
    more.fetch(i);
    kept[selected] = keys[i];
    positions[selected] = first + static_cast<std::int32_t>(i);
    selected += static_cast<std::uint32_t>(keys[i]) - low < size ? 1 : 0;
  }
  return {selected, greatest};
}

}  // namespace strew::detail
