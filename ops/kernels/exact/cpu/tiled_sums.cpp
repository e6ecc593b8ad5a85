#include "ops/kernels/exact/cpu/tiled_sums.hpp"

#include <algorithm>
#include <new>

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/exact/cpu/layer_block.hpp"

namespace strew::detail {
namespace {

/// A layer may allocate this many bytes of tiles per term added. At about this ratio, clearing and
/// reading the tiles takes as long as logging the terms would.
constexpr int64_t tile_bytes_per_term = 128;
constexpr int64_t least_log_capacity = 4096;

/// Pads the last group with -0, which changes no sum, and returns the new count.
template <class Key, class Real>
int64_t pad_to_multiple(int64_t multiple, Key* keys, Real* values, int64_t count, int64_t width) {
  for (; count % multiple != 0; ++count) {
    keys[count] = keys[count - 1];
    for (int64_t c = 0; c < width; ++c) values[count * width + c] = -Real{0};
  }
  return count;
}

}  // namespace

TiledSums::TiledSums(const TileLayout& layout, LongTiles& overflow)
    : layout_(layout), log_capacity_(least_log_capacity + layout.rows / 4), overflow_(&overflow) {}

TiledSums::TiledSums(const TileLayout& layout, std::byte* memory, int64_t bytes)
    : layout_(layout),
      arena_(memory, bytes),
      log_capacity_(least_log_capacity + bytes / bytes_of<Term> / 8) {
  layers_[0].terms_expected = bytes;
}

int64_t TiledSums::tile_bytes(int layer) const {
  return layer == 0 ? layout_.tile_cells() * pair_bytes : bytes_of<double> << layout_.cell_bits;
}

STREW_INLINE const TiledSums::Origin* TiledSums::count_terms(int layer, int64_t terms) {
  Layer& own = layers_[layer];
  if (own.origins.empty()) own.origins.resize(static_cast<std::size_t>(layout_.tiles()));
  own.terms_added += terms;
  return own.origins.data();
}

// Marked hot, or the compiler would optimise it for size like its cold callers.
__attribute__((noinline, hot)) TiledSums::Origin TiledSums::make_tile(int layer, int64_t tile) {
  Layer& own = layers_[layer];
  const int64_t bytes = tile_bytes(layer);
  if ((own.tiles_made + 1) * bytes > tile_bytes_per_term * max(own.terms_added, own.terms_expected))
    return 0;
  void* const memory = arena_.take(bytes, (layout_.tiles() - own.tiles_made) * bytes);
  if (memory == nullptr) return 0;
  ++own.tiles_made;
  std::fill_n(static_cast<double*>(memory), bytes / bytes_of<double>, -0.0);
  return own.origins[static_cast<std::size_t>(tile)] = origin_for(memory, tile * bytes);
}

const double* TiledSums::find_tile(int layer, int64_t tile) const {
  const Layer& own = layers_[layer];
  const Origin origin = own.tiles_made > 0 ? own.origins[static_cast<std::size_t>(tile)] : 0;
  return origin != 0 ? cell_in(origin, tile * tile_bytes(layer)) : nullptr;
}

STREW_NO_INLINE void TiledSums::add_to_log(int64_t cell, double term) {
  if (log_.size() == log_capacity_) {
    if (overflow_ == nullptr) throw std::bad_alloc();
    log_.sort_by_tile(layout_);
    overflow_->add(layout_, std::exchange(log_, {}));
  }
  log_.push(cell, term);
}

void TiledSums::add_queue(int layer) {
  const int64_t count = std::exchange(layers_[layer].queued, 0);
  if (count == 0) return;
  Queue& queue = *layers_[layer].queue;
  if (layer == layer_count) {
    for (int64_t i = 0; i < count; ++i) add_to_log(queue.cells[i], queue.terms[i]);
  } else {
    Block<1, 1, CellNumber, double>(*this, layer, 0, queue.cells, queue.terms)
        .add(pad_to_multiple(group_rows, queue.cells, queue.terms, count, 1), {});
  }
}

template <class Real>
void TiledSums::add_rows(int64_t first_row, const NarrowKey* keys, const Real* values,
                         int64_t count, ReadAhead later) {
  const int64_t width = layout_.width;
  const auto add_groups = [&](const NarrowKey* from_keys, const Real* from, int64_t rows) {
    with_constant_width<6>(width, [&](auto constant) {
      Block<2, decltype(constant)::value, NarrowKey, Real>(*this, 0, first_row, from_keys, from)
          .add(rows, later);
    });
  };
  const int64_t whole = count / group_rows * group_rows;
  if (whole > 0) add_groups(keys, values, whole);
  if (whole == count) return;
  NarrowKey last_keys[group_rows];
  Real last_values[most_values];
  std::copy(keys + whole, keys + count, last_keys);
  std::copy(values + whole * width, values + count * width, last_values);
  add_groups(last_keys, last_values,
             pad_to_multiple(group_rows, last_keys, last_values, count - whole, width));
}

template void TiledSums::add_rows(int64_t, const NarrowKey*, const float*, int64_t, ReadAhead);
template void TiledSums::add_rows(int64_t, const NarrowKey*, const double*, int64_t, ReadAhead);

template <class Real>
bool TiledSums::add_items(CellNumber* cells, Real* items, int64_t count) {
  return Block<2, 1, CellNumber, Real>(*this, 0, 0, cells, items)
      .add(pad_to_multiple(group_rows, cells, items, count, 1), {});
}

template bool TiledSums::add_items(CellNumber*, float*, int64_t);
template bool TiledSums::add_items(CellNumber*, double*, int64_t);

void TiledSums::add_term(int64_t cell, double term) {
  if (!suits_cascade(term)) return add_to_log(cell, term);
  Queue& queue = queue_with_room(1);
  queue.cells[layers_[1].queued] = cell;
  queue.terms[layers_[1].queued++] = term;
}

/// Added as an item of its own, a low part would nearly always become a rounding error. So it is
/// merged into the lower half of the high part.
void TiledSums::add_sums(const CellNumber* cells, const double* highs, const double* lows,
                         int64_t count) {
  const Origin* const origins = count_terms(0, count);
  const int shift = layout_.cell_bits;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t cell = cells[i];
    Origin origin = origins[cell >> shift];
    if (unlikely(origin == 0)) origin = make_tile(0, cell >> shift);
    if (unlikely(origin == 0 || !suits_cascade(highs[i]) || !suits_cascade(lows[i]))) {
      for (const double term : {highs[i], lows[i]}) add_term(cell, term);
      continue;
    }
    const double upper = upper_half<double>(highs[i]);
    double lower = highs[i] - upper;
    const double left_out = add_and_find_error(lower, lows[i]);
    double* const levels = cell_in(origin, cell * pair_bytes);
    const double halves[] = {upper, lower};
    TwoDoubles sum = hn::Load(two_doubles, levels);
    double errors[2];
    hn::StoreU(add_and_find_error(sum, joined<2>(halves)), two_doubles, errors);
    hn::Store(sum, two_doubles, levels);
    if (!unlikely(magnitude_of(errors[0]) + magnitude_of(errors[1]) + magnitude_of(left_out) > 0))
      continue;
    for (const double term : {errors[0], errors[1], left_out}) {
      if (term != 0) add_term(cell, term);
    }
  }
}

void TiledSums::flush() {
  for (int layer = 1; layer <= layer_count; ++layer) add_queue(layer);
  log_.sort_by_cell(layout_);
}

void TiledSums::clear() {
  for (Layer& layer : layers_) {
    if (layer.terms_added == 0) layer = {};
    if (layer.tiles_made > 0) std::fill(layer.origins.begin(), layer.origins.end(), 0);
    layer.terms_expected = std::exchange(layer.terms_added, 0);
    layer.queued = layer.tiles_made = 0;
  }
  log_ = {};
  arena_.take_back();
}

int64_t TiledSums::bytes_held() const {
  int64_t bytes = arena_.bytes_held() + log_.bytes_held();
  for (const Layer& layer : layers_)
    bytes += std::ssize(layer.origins) * bytes_of<Origin> + (layer.queue ? bytes_of<Queue> : 0);
  return bytes;
}

}  // namespace strew::detail
