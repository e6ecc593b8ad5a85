#pragma once

// Reducing into an element of the table, which holds a value and not a reducer's accumulator.

#include "ops/kernels/common/highway.hpp"
#include "ops/kernels/reducers/reducers.hpp"

namespace strew::detail {

template <class R>
STREW_INLINE typename R::Value combined(R op, typename R::Value own, typename R::Value value) {
  if constexpr (requires { op.is_mean; }) op.is_mean = false;  // spares the loops a test
  return op.finish(R::combine(op.load(own), op.load(value)), 1);
}

template <int Width, class R>
STREW_INLINE void update_short_row(R op, typename R::Value* row, const typename R::Value* values) {
  // All loads come before the stores, so that the compiler may use vectors.
  typename R::Value results[static_cast<unsigned>(Width)];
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

/// The element that changes no result.
template <class R>
typename R::Value identity_element(R op) {
  return op.finish(R::identity(), 1);
}

/// The lowest rank belongs to no number.
template <class U>
U identity_element(FloatExtreme<U> op) {
  return static_cast<U>((op.infinity | top_bit<U>)^op.flip);
}

}  // namespace strew::detail
