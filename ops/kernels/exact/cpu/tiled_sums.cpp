#include "ops/kernels/exact/cpu/tiled_sums.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/lane_pairs.hpp"
#include "ops/kernels/problem/key_span.hpp"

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
/// If one value in so many has leftovers, they are added as a block.
constexpr int64_t dense_leftovers = 32;
/// How far below a new plane's limit the largest value is, so that later ones fit too.
constexpr int spare_bits = 3;
/// The plane of infinities and NaNs, whose `high` is their plain sum.
constexpr int special_exponent = 1;
/// Beyond this, a plane's scale and limits are not all normal doubles.
constexpr int ordinary_exponent = 900;

/// Cells that lie farther apart are worth prefetching, and wider rows sooner.
constexpr int64_t far_bytes = 16 * threshold::close_bytes;

STREW_INLINE int64_t row_of(int64_t first_row, NarrowKey key) { return first_row + key; }
STREW_INLINE int64_t row_of(int64_t /*first_row*/, CellOffset cell) {
  static_assert(1 << cell_offset_bits == sizeof(SumPair));
  return cell >> cell_offset_bits;
}

template <class Number>
STREW_INLINE Number on_grid(Number value) {
  return (value + 3) - 3;
}

/// The lowest plane of those `step` apart that takes this finite value with `spare` bits to spare.
int exponent_for(double value, int step, int spare) {
  const int least = std::ilogb(value) + 1 + spare - top_bit_of_part;
  return least + ((-least) % step + step) % step;
}

/// Whether a cell with these bits has reached 2, as the top bit of its exponent tells.
STREW_INLINE bool is_full(std::uint64_t bits) { return (bits >> 62 & 1) != 0; }
STREW_INLINE bool is_full(double sum) { return is_full(bits_as<std::uint64_t>(sum)); }

/// Whether every value is zero, or has all its bits in the plane's range.
template <class Real>
bool lie_on_grid(int exponent, const Real* values, int64_t count) {
  // Without their signs, floats are ordered as their bits are, and the upper 32 are enough. Less
  // one, a zero is the largest number instead of the smallest.
  using Bits = typename FloatFormat<Real>::Bits;
  using Lanes = Vector<Bits>;
  using Words = Vector<std::uint32_t>::Type;
  Words most{};
  Words least = ~most;
  const auto note = [&](typename Lanes::Type bits) STREW_LAMBDA {
    const auto size = bits_as<Words>(bits + bits);
    const auto below = bits_as<Words>(bits + bits - 1);
    most = size > most ? size : most;
    least = below < least ? below : least;
  };
  int64_t i = 0;
  STREW_UNROLL
  for (; i + Lanes::lanes <= count; i += Lanes::lanes)
    note(bits_as<typename Lanes::Type>(Vector<Real>::load(values + i)));
  for (; i < count; ++i) note(typename Lanes::Type{} + bits_as<Bits>(values[i]));

  // The bits of a power of two without the sign, or of the nearest that `Real` has.
  const auto size_of_power = [](int power) {
    constexpr int bias = std::numeric_limits<Real>::max_exponent - 1;
    return static_cast<Bits>(std::clamp(power + bias, 0, 2 * bias + 1))
           << (FloatFormat<Real>::fraction_bits + 1);
  };
  const Bits too_large = size_of_power(exponent + top_bit_of_part);
  const Bits too_small =
      size_of_power(exponent + last_bit_of_low + FloatFormat<Real>::fraction_bits);
  const auto fails = (bits_as<typename Lanes::Type>(most) >= too_large) |
                     (bits_as<typename Lanes::Type>(least) < too_small);
  bool any_fails = false;
  for (int lane = 0; lane < Lanes::lanes; ++lane) any_fails |= fails[lane] != 0;
  return !any_fails;
}

/// Not inlined, since its rarely run caller is compiled for size.
__attribute__((noinline, hot)) void clear_pairs(SumPair* pairs, int64_t count) {
  std::fill_n(&pairs->high, 2 * count, -0.0);
}

template <class Number>
struct Parts {
  Number high;
  Number low;
};

/// For one value in a plane's units, or a vector of them.
template <class Number>
STREW_INLINE Parts<Number> parts_of(Number scaled) {
  const Number high = on_grid(scaled);
  return {high, (scaled - high) * low_scale};
}

struct Fitted {
  double scaled;  ///< in the plane's units, and rounded to its low grid
  double leftover;
};

/// For any finite value that is not too large for the plane. It scales in two steps, because the
/// factor may not be a double.
STREW_INLINE Fitted fitted_to(int exponent, double value) {
  const int half = exponent / 2;
  const double scaled = value * power_of_two(-half) * power_of_two(half - exponent);
  const auto [high, low] = parts_of(scaled);
  const double kept = high + on_grid(low) / low_scale;
  // If nothing is kept, the scaling may have underflowed.
  return {value == 0 ? value : kept,
          kept == 0 ? value : (scaled - kept) * power_of_two(half) * power_of_two(exponent - half)};
}

/// Moves the bits that the plane can take from `values` to `scaled`. Returns how many values are
/// not used up; the others become -0, which changes no sum.
int64_t take_fitting_bits(int exponent, double* __restrict values, double* __restrict scaled,
                          int64_t count) {
  int64_t left = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double value = values[i];
    const bool is_finite = magnitude_of(value) <= std::numeric_limits<double>::max();
    const Fitted fitted = fitted_to(exponent, is_finite ? value : 0);
    const double leftover = is_finite ? fitted.leftover : value;
    scaled[i] = fitted.scaled;
    values[i] = -(0 - leftover);
    left += leftover != 0 ? 1 : 0;
  }
  return left;
}

}  // namespace

TileLayout::TileLayout(int64_t row_count, int64_t row_width) : rows(row_count), width(row_width) {
  // Tiles of about the root of the table's size balance their own memory against their list's.
  const int cell_bits = std::clamp(bits_for(rows * width) / 2, 6, 11);
  row_bits = std::max(cell_bits - bits_for(width), 0);
}

void TiledSums::clear() {
  planes_ = usual_ = nullptr;
  arena_.take_back();
}

Plane& TiledSums::plane_at(int exponent) {
  for (Plane* plane = planes_; plane != nullptr; plane = plane->next) {
    if (plane->exponent == exponent) return *plane;
  }
  auto* const tiles = static_cast<Plane::Origin*>(arena_.take(layout_.tiles() * bytes_of<void*>));
  std::fill_n(tiles, layout_.tiles(), 0);
  return *(planes_ = new (arena_.take(sizeof(Plane))) Plane{exponent, tiles, planes_});
}

STREW_NO_INLINE Plane::Origin TiledSums::new_tile(Plane& plane, int64_t tile) {
  Plane::Origin origin = 0;
  while (origin == 0) {  // it may be 0 by chance, but not twice
    auto* const pairs = static_cast<SumPair*>(arena_.take(layout_.tile_bytes()));
    clear_pairs(pairs, layout_.tile_cells());
    origin = reinterpret_cast<Plane::Origin>(pairs) -
             static_cast<Plane::Origin>(tile * layout_.tile_bytes());
  }
  return plane.tiles[tile] = origin;
}

SumPair& TiledSums::cell(Plane& plane, int64_t row, int64_t column) {
  const int64_t tile = row >> layout_.row_bits;
  return *Plane::cell_at(plane.tiles[tile] != 0 ? plane.tiles[tile] : new_tile(plane, tile),
                         (row * layout_.width + column) * bytes_of<SumPair>);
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
    const Fitted fitted = fitted_to(plane.exponent, value);
    const auto [high, low] = parts_of(fitted.scaled);
    SumPair& sum = cell(plane, row, column);
    sum = {sum.high + high, sum.low + low};
    if (is_full(sum.high) || is_full(sum.low)) make_room(plane, row, column);
    value = fitted.leftover;
  }
}

/// Adds values that lie on the grids of the plane once they are multiplied by `scale`.
template <int Width, class Key, class Real>
void TiledSums::add_on_grid(Plane& plane, int64_t first_row, const Key* keys, const Real* values,
                            double scale, int64_t count, ReadAhead later) {
  using Lanes = Vector<double>;
  using Pair = TwoDoubles;
  using PairBits = Vector<std::uint64_t, sizeof(SumPair)>::Type;
  constexpr bool has_slices = std::is_same_v<Key, NarrowKey>;
  const Plane::Origin* const tiles = plane.tiles;
  const int64_t width = Width != dynamic_width ? Width : layout_.width;
  const int tile_shift = layout_.row_bits + (has_slices ? 0 : cell_offset_bits);
  const auto sums_of = [&](int64_t i) STREW_LAMBDA {
    const int64_t place = has_slices ? first_row + keys[i] : keys[i];
    const int64_t tile = place >> tile_shift;
    return Plane::cell_at(tiles[tile] == 0 ? new_tile(plane, tile) : tiles[tile],
                          has_slices ? place * width * bytes_of<SumPair> : place);
  };
  const int64_t key_bytes = has_slices ? width * bytes_of<SumPair> : 1;
  if (count > 0 && !rows_look_close(keys, count, key_bytes, far_bytes / width)) {
    for (int64_t i = 0; i < count; ++i) {
      const SumPair* const sums = sums_of(i);
      for (int64_t c = width - 1; c >= 0; c -= cache_line / bytes_of<SumPair>) prefetch(sums + c);
      if (width > 1) prefetch(sums);
    }
  }

  PairBits seen[2]{};
  const auto add_pair = [&](SumPair& sum, Pair::Type parts, int64_t turn) STREW_LAMBDA {
    const Pair::Type result = Pair::load(&sum.high) + parts;
    Pair::store(&sum.high, result);
    seen[turn % 2] |= bits_as<PairBits>(result);
  };
  // Calls visit(lane, parts) for a vector's worth of values.
  const auto split = [&](const Real* from, const auto& visit) STREW_LAMBDA {
    const auto [high, low] = parts_of(load_doubles(from) * scale);
    for_each_lane_pair(high, low, visit);
  };
  int64_t i = 0;
  if constexpr (Width != dynamic_width) {
    constexpr int64_t group = Width == 1 ? 8 : 4;
    const ReadAhead more_keys = ReadAhead::of(keys, sizeof(Key), threshold::read_ahead);
    for (; i + group <= count; i += group) {
      if constexpr (has_slices) {
        more_keys.fetch(i);
        for (int64_t j = 0; j < group; j += max(cache_line / (Width * bytes_of<Real>), 1))
          later.fetch(i + j);
      }
      SumPair* sums = nullptr;
      STREW_UNROLL_SHORT
      for (int64_t first = 0; first < group * Width; first += Lanes::lanes) {
        split(values + i * Width + first, [&](int lane, Pair::Type parts) STREW_LAMBDA {
          const int64_t column = (first + lane) % Width;
          if (column == 0) sums = sums_of(i + (first + lane) / Width);
          add_pair(sums[column], parts, lane);
        });
      }
    }
  }
  for (; i < count; ++i) {
    later.fetch(i);
    SumPair* const sums = sums_of(i);
    int64_t c = 0;
    for (; c + Lanes::lanes <= width; c += Lanes::lanes) {
      split(values + i * width + c, [&](int lane, Pair::Type parts)
                                        STREW_LAMBDA { add_pair(sums[c + lane], parts, lane); });
    }
    for (; c < width; ++c) {
      const auto [high, low] = parts_of(values[i * width + c] * scale);
      add_pair(sums[c], Pair::Type{high, low}, 0);
    }
  }

  const PairBits all = seen[0] | seen[1];
  for (i = 0; unlikely(is_full(std::uint64_t{all[0] | all[1]})) && i < count; ++i) {
    const SumPair* const sums = sums_of(i);
    for (int64_t c = 0; c < width; ++c) {
      if (is_full(sums[c].high) || is_full(sums[c].low))
        make_room(plane, row_of(first_row, keys[i]), c);
    }
  }
}

/// Moves `usual_` to a plane that suits these values, and adds what it cannot take to others.
template <class Key, class Real>
void TiledSums::add_with_care(int64_t first_row, const Key* keys, const Real* values, int64_t count,
                              ReadAhead later) {
  const int64_t size = count * layout_.width;
  int64_t largest = 0;
  for (int64_t i = 0; i < size; ++i) {
    const int64_t bits = bits_as<int64_t>(double{values[i]}) & INT64_MAX;
    largest = max(largest, bits < int64_t{FloatFormat<double>::infinity} ? bits : 0);
  }
  const double top = largest != 0 ? bits_as<double>(largest) : 1;
  const int best = exponent_for(top, plane_step, spare_bits);
  const bool stays =
      usual_ != nullptr && (largest == 0 || (usual_->exponent >= exponent_for(top, plane_step, 0) &&
                                             usual_->exponent <= best + plane_step));
  if (!stays) usual_ = &plane_at(best);

  double rest[most_values];
  std::copy_n(values, size, rest);
  // While many values have bits left, whole planes take them faster than one at a time.
  for (Plane* plane = usual_;; plane = &plane_at(plane->exponent - leftover_step)) {
    double scaled[most_values];
    const int64_t left = take_fitting_bits(plane->exponent, rest, scaled, size);
    if (layout_.width == 1) {
      add_on_grid<1>(*plane, first_row, keys, &scaled[0], 1, count, later);
    } else {
      add_on_grid<dynamic_width>(*plane, first_row, keys, &scaled[0], 1, count, later);
    }
    if (left == 0) return;
    if (left * dense_leftovers < size || plane != usual_) break;
  }
  for (int64_t i = 0; i < size; ++i) {
    if (unlikely(rest[i] != 0))
      add_leftover(row_of(first_row, keys[i / layout_.width]), i % layout_.width, rest[i]);
  }
}

template <class Key, class Real>
void TiledSums::add(int64_t first_row, const Key* keys, const Real* values, int64_t count,
                    ReadAhead later) {
  if (unlikely(usual_ == nullptr || std::abs(usual_->exponent) > ordinary_exponent ||
               !lie_on_grid(usual_->exponent, values, count * layout_.width))) {
    return add_with_care(first_row, keys, values, count, later);
  }
  with_constant_width<std::is_same_v<Key, NarrowKey> ? 6 : 1>(layout_.width, [&](auto width) {
    add_on_grid<decltype(width)::value>(*usual_, first_row, keys, values,
                                        power_of_two(-usual_->exponent), count, later);
  });
}

template void TiledSums::add(int64_t, const NarrowKey*, const float*, int64_t, ReadAhead);
template void TiledSums::add(int64_t, const NarrowKey*, const double*, int64_t, ReadAhead);

template <class Real>
int add_if_possible(TiledSums& sums, const CellOffset* cells, const Real* items, int64_t count) {
  const int64_t last = (sums.layout().rows - 1) * bytes_of<SumPair>;
  std::uint64_t signs = 0;
  STREW_UNROLL
  for (int64_t i = 0; i < count; ++i) {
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

template int add_if_possible(TiledSums&, const CellOffset*, const float*, int64_t);
template int add_if_possible(TiledSums&, const CellOffset*, const double*, int64_t);

}  // namespace strew::detail
