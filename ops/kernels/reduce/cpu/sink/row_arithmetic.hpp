#pragma once

// Reducing into a cell. It has the form of an element, so that it can be the table's own, unless
// the reducer accumulates in a wider type.

#include "ops/kernels/common/highway.hpp"
#include "ops/kernels/reduce/cpu/sink/row_update.hpp"
#include "ops/kernels/reducers/reducers.hpp"

namespace strew::detail {

/// Whether a copy of scalars is made of `CountedCell`s, which are two cells long.
template <class R>
inline constexpr bool has_counted_cells =
    R::has_fast_kernels && !R::keeps_last && sizeof(typename R::Acc) >= sizeof(std::uint32_t);

template <class R>
STREW_INLINE R reducer_of(const RowUpdate& update) {
  R op;
  copy_bytes(&op, update.reducer, sizeof op);
  return op;
}

template <class R>
STREW_INLINE typename R::Acc from_cell([[maybe_unused]] R op, typename R::Acc cell) {
  if constexpr (has_wider_cells<R>) {
    return cell;
  } else {
    return op.load(cell);
  }
}

template <class R>
STREW_INLINE typename R::Acc as_cell([[maybe_unused]] R op, typename R::Acc acc) {
  if constexpr (has_wider_cells<R> || R::order_matters) {
    return acc;
  } else {
    return op.finish(acc, 1);
  }
}

template <class R>
STREW_INLINE typename R::Acc combined(R op, typename R::Acc cell, typename R::Value value) {
  return as_cell(op, R::combine(from_cell(op, cell), op.load(value)));
}

template <int Width, class R>
STREW_INLINE void update_short_row(R op, typename R::Acc* row, const typename R::Value* values) {
  // All loads come before the stores, so that the compiler may use vectors.
  typename R::Acc results[static_cast<unsigned>(Width)];
  for (int c = 0; c < Width; ++c) results[c] = combined(op, row[c], values[c]);
  for (int c = 0; c < Width; ++c) row[c] = results[c];
}

/// Comparing floats takes a third of the instructions of ranking their bits. A bit is cleared
/// if a value that is at least the other lacks it, so +0 beats -0. If either is a NaN all bits stay
/// set, and that is a NaN too.
template <int Width, class U>
STREW_INLINE void update_short_row(FloatExtreme<U> op, U* row,
                                   const U* values) requires(sizeof(U) >= 4) {
  const auto update = [&](int c, auto words) STREW_LAMBDA {
    const hn::RebindToFloat<decltype(words)> reals;
    const auto flip = hn::Set(words, op.flip);
    const auto a = hn::BitCast(reals, hn::LoadU(words, row + c) ^ flip);
    const auto b = hn::BitCast(reals, hn::LoadU(words, values + c) ^ flip);
    const auto cleared = hn::Or(hn::AndNot(a, hn::VecFromMask(reals, a >= b)),
                                hn::AndNot(b, hn::VecFromMask(reals, b >= a)));
    hn::StoreU(hn::BitCast(words, cleared) ^ hn::Not(flip), words, row + c);
  };
  constexpr int lanes = 16 / sizeof(U);
  constexpr int whole = Width / lanes * lanes;
  for (int c = 0; c < whole; c += lanes) update(c, hn::Full128<U>());
  for (int c = whole; c < Width; ++c) update(c, hn::CappedTag<U, 1>());
}

/// The cell that changes no result.
template <class R>
typename R::Acc empty_cell(R op) {
  return as_cell(op, R::identity());
}

/// No float has the rank of the identity, so an infinity stands in for it.
template <class U>
U empty_cell(FloatExtreme<U> op) {
  return static_cast<U>((op.infinity | top_bit<U>)^op.flip);
}

}  // namespace strew::detail
