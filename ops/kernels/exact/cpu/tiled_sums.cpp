#include "ops/kernels/exact/cpu/tiled_sums.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/vectors.hpp"
#include "strew/detail/digit_cells.hpp"

namespace strew::detail {
namespace {

// In a plane's units, a part is a multiple of 2^-51, so sums of parts are exact up to 4. A part is
// at most 2^-7, so a cell that is below 2 can take 256 more. Between calls all cells are below 2.
constexpr int top_bit_of_part = -7;
constexpr int last_bit_of_low = -51 - Plane::low_bits;
constexpr double low_scale = int64_t{1} << Plane::low_bits;
static_assert(TiledSums::most_rows <= 2 << -top_bit_of_part);

/// Planes lie this many bits apart. Leftovers use only some, so that they need few tiles.
constexpr int plane_step = 8;
constexpr int leftover_step = (top_bit_of_part - last_bit_of_low) / plane_step * plane_step;
/// How far below a new plane's limit the largest value is, so that later ones fit too.
constexpr int spare_bits = 3;
/// The plane of infinities and NaNs, whose `high` is their plain sum.
constexpr int special_exponent = 1;
/// Beyond this, a plane's scale and limits are not all normal doubles.
constexpr int ordinary_exponent = 900;

STREW_INLINE double on_high_grid(double value) { return (value + 3) - 3; }

/// The lowest plane of those `step` apart that takes this finite value with `spare` bits to spare.
int exponent_for(double value, int step, int spare) {
  const int least = std::ilogb(value) + 1 + spare - top_bit_of_part;
  return least + ((-least) % step + step) % step;
}

/// Whether a cell with these bits has reached 2, as the top bit of its exponent tells.
STREW_INLINE bool is_full(std::uint64_t bits) { return (bits >> 62 & 1) != 0; }
STREW_INLINE bool is_full(double sum) { return is_full(bits_as<std::uint64_t>(sum)); }

/// Splits values for a plane, and returns whether all were zero or had every bit in its range.
template <class Real>
bool split_quickly(int exponent, const Real* values, int64_t count, SumPair* pairs) {
  const double scale = power_of_two(-exponent);
  const auto most = bits_as<int64_t>(power_of_two(exponent + top_bit_of_part));
  const auto least = bits_as<int64_t>(
      power_of_two(exponent + last_bit_of_low + FloatFormat<Real>::fraction_bits));
  int64_t signs = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double value = values[i];
    const int64_t size = bits_as<int64_t>(value) & INT64_MAX;
    signs |= (most - size) | ((size - least) & -size);
    const double scaled = value * scale;
    const double high = on_high_grid(scaled);
    pairs[i].high = high;
    pairs[i].low = (scaled - high) * low_scale;
  }
  return signs >= 0;
}

struct Split {
  SumPair pair;
  double leftover;
};

/// Splits any finite value that is not too large for the plane. It scales in two steps, because the
/// factor may not be a double.
STREW_INLINE Split split(int exponent, double value) {
  const int half = exponent / 2;
  const double scaled = value * power_of_two(-half) * power_of_two(half - exponent);
  const double high = on_high_grid(scaled);
  const double rest = (scaled - high) * low_scale;
  const double low = on_high_grid(rest);
  const double leftover =
      (rest - low) / low_scale * power_of_two(half) * power_of_two(exponent - half);
  // If nothing was taken, the scaling may have underflowed.
  return {{high, value == 0 ? value : low}, high == 0 && low == 0 ? value : leftover};
}

}  // namespace

TileLayout::TileLayout(int64_t row_count, int64_t row_width) : rows(row_count), width(row_width) {
  // Tiles of about the root of the table's size balance their own memory against their list's.
  const int cell_bits = std::clamp(bits_for(rows * width) / 2, 6, 11);
  row_bits = std::max(cell_bits - bits_for(width), 0);
}

void* Arena::take(int64_t bytes) {
  bytes = round_up(bytes, cache_line);
  while (left_ < bytes) {
    if (is_bounded_) throw std::bad_alloc();
    if (used_slabs_ == slabs_.size()) {
      const int64_t size = max(bytes, held_ / 2);
      slabs_.push_back({allocate_without_kokkos(size), size});
      held_ += size;
    }
    const Slab& slab = slabs_[used_slabs_++];
    next_ = static_cast<std::byte*>(slab.memory.get());
    left_ = slab.bytes;
  }
  left_ -= bytes;
  return std::exchange(next_, next_ + bytes);
}

void Arena::take_back() {
  left_ = 0;
  used_slabs_ = 0;
}

void TiledSums::clear() {
  planes_ = usual_ = nullptr;
  arena_.take_back();
}

Plane& TiledSums::plane_at(int exponent) {
  for (Plane* plane = planes_; plane != nullptr; plane = plane->next) {
    if (plane->exponent == exponent) return *plane;
  }
  auto* const tiles = static_cast<SumPair**>(arena_.take(layout_.tiles() * bytes_of<void*>));
  std::fill_n(tiles, layout_.tiles(), nullptr);
  return *(planes_ = new (arena_.take(sizeof(Plane))) Plane{exponent, tiles, planes_});
}

STREW_NO_INLINE SumPair* TiledSums::new_tile(Plane& plane, int64_t tile) {
  auto* const pairs = static_cast<SumPair*>(arena_.take(layout_.tile_bytes()));
  std::fill_n(pairs, layout_.tile_rows() * layout_.width, SumPair{-0.0, -0.0});
  return plane.tiles[tile] = pairs;
}

SumPair& TiledSums::cell(Plane& plane, int64_t row, int64_t column) {
  const int64_t tile = row >> layout_.row_bits;
  SumPair* const pairs = plane.tiles[tile] != nullptr ? plane.tiles[tile] : new_tile(plane, tile);
  return pairs[(row & (layout_.tile_rows() - 1)) * layout_.width + column];
}

/// Brings a cell back below 2: the whole part of `low` moves to `high`, and that of `high` to a
/// higher plane.
void TiledSums::make_room(Plane& plane, int64_t row, int64_t column) {
  SumPair& sum = cell(plane, row, column);
  const auto lower_high = [&] {
    if (!is_full(sum.high)) return;
    constexpr int rise = 6 * plane_step;
    Plane& above = plane_at(plane.exponent + rise);
    const double whole = std::trunc(sum.high);
    cell(above, row, column).high += whole * power_of_two(-rise);
    sum.high -= whole;
    make_room(above, row, column);
  };
  lower_high();
  if (!is_full(sum.low)) return;
  const double whole = std::trunc(sum.low);
  sum.low -= whole;
  sum.high += whole / low_scale;
  lower_high();
}

void TiledSums::add_leftover(int64_t row, int64_t column, double value) {
  if (!std::isfinite(value)) {
    cell(plane_at(special_exponent), row, column).high += value;
    return;
  }
  while (value != 0) {
    Plane& plane = plane_at(exponent_for(value, leftover_step, 0));
    const Split parts = split(plane.exponent, value);
    SumPair& sum = cell(plane, row, column);
    sum = {sum.high + parts.pair.high, sum.low + parts.pair.low};
    if (is_full(sum.high) || is_full(sum.low)) make_room(plane, row, column);
    value = parts.leftover;
  }
}

/// Moves `usual_` to a plane that suits these values, splits them for it, and adds the leftovers.
template <class Key, class Real>
void TiledSums::split_with_care(int64_t first_row, const Key* keys, const Real* values,
                                int64_t count, SumPair* pairs) {
  int64_t largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t size = bits_as<int64_t>(double{values[i]}) & INT64_MAX;
    largest = max(largest, size < int64_t{FloatFormat<double>::infinity} ? size : 0);
  }
  const double top = largest != 0 ? bits_as<double>(largest) : 1;
  const int best = exponent_for(top, plane_step, spare_bits);
  const bool stays = usual_ != nullptr &&
                     (largest == 0 || (usual_->exponent >= exponent_for(top, plane_step, 0) &&
                                       usual_->exponent <= best + plane_step));
  if (!stays) usual_ = &plane_at(best);

  const int exponent = usual_->exponent;
  double leftovers[most_values];
  for (int64_t i = 0; i < count; ++i) {
    const double value = values[i];
    const bool is_finite = value - value == 0;
    const Split parts = split(exponent, is_finite ? value : 0);
    pairs[i].high = parts.pair.high;
    pairs[i].low = parts.pair.low;
    leftovers[i] = is_finite ? parts.leftover : value;
  }
  for (int64_t i = 0; i < count; ++i) {
    if (unlikely(leftovers[i] != 0))
      add_leftover(first_row + keys[i / layout_.width], i % layout_.width, leftovers[i]);
  }
}

template <int Width, class Key>
void TiledSums::add_pairs(Plane& plane, int64_t first_row, const Key* keys, const SumPair* pairs,
                          int64_t count, ReadAhead later) {
  using Pair = Vector<double, sizeof(SumPair)>;
  using Bits = Vector<std::uint64_t, sizeof(SumPair)>::Type;
  const int64_t width = Width != dynamic_width ? Width : layout_.width;
  const int row_bits = layout_.row_bits;
  const int64_t in_tile = layout_.tile_rows() - 1;
  SumPair* const* const tiles = plane.tiles;
  Bits seen{};
  const ReadAhead more_keys = ReadAhead::of(keys, sizeof(Key), threshold::read_ahead);
  for_each_reading_ahead(count, later, more_keys, [&](int64_t i) STREW_LAMBDA {
    const int64_t row = first_row + keys[i];
    SumPair* tile = tiles[row >> row_bits];
    if (unlikely(tile == nullptr)) tile = new_tile(plane, row >> row_bits);
    SumPair* const sums = tile + (row & in_tile) * width;
    for (int64_t c = 0; c < width; ++c) {
      const auto sum = Pair::load(&sums[c].high) + Pair::load(&pairs[i * width + c].high);
      Pair::store(&sums[c].high, sum);
      seen |= bits_as<Bits>(sum);
    }
  });
  if (!unlikely(is_full(std::uint64_t{seen[0] | seen[1]}))) return;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = first_row + keys[i];
    const SumPair* const sums = &cell(plane, row, 0);
    for (int64_t c = 0; c < width; ++c) {
      if (is_full(sums[c].high) || is_full(sums[c].low)) make_room(plane, row, c);
    }
  }
}

template <class Key, class Real>
void TiledSums::add(int64_t first_row, const Key* keys, const Real* values, int64_t count,
                    ReadAhead later) {
  alignas(cache_line) SumPair pairs[most_values];
  const int64_t size = count * layout_.width;
  if (unlikely(usual_ == nullptr || std::abs(usual_->exponent) > ordinary_exponent ||
               !split_quickly(usual_->exponent, values, size, pairs))) {
    split_with_care(first_row, keys, values, size, pairs);
  }
  with_constant_width<std::is_same_v<Key, NarrowKey> ? 6 : 1>(layout_.width, [&](auto width) {
    add_pairs<decltype(width)::value>(*usual_, first_row, keys, pairs, count, later);
  });
}

template void TiledSums::add(int64_t, const NarrowKey*, const float*, int64_t, ReadAhead);
template void TiledSums::add(int64_t, const NarrowKey*, const double*, int64_t, ReadAhead);

template <class Real>
int add_if_possible(TiledSums& sums, const long long* cells, const Real* items, int count) {
  const int64_t last = sums.layout().rows - 1;
  std::uint64_t signs = 0;
  for (int i = 0; i < count; ++i) {
    const auto cell = static_cast<std::uint64_t>(cells[i]);
    signs |= cell | (static_cast<std::uint64_t>(last) - cell);
  }
  if (signs >> 63 != 0) return trouble::outside_view;
  try {
    sums.add(0, cells, items, count);
  } catch (const std::bad_alloc&) {
    return trouble::out_of_memory;
  }
  return 0;
}

template int add_if_possible(TiledSums&, const long long*, const float*, int);
template int add_if_possible(TiledSums&, const long long*, const double*, int);

}  // namespace strew::detail
