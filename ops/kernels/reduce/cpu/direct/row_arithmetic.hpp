#pragma once

// Reducing into an element of the table, which holds a value and not a reducer's accumulator.

#include "ops/kernels/common/vectors.hpp"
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

/// Comparing floats takes a third of the instructions of ranking their bits. Equal values are
/// ANDed, so +0 beats -0. If either is a NaN all bits are set, and that is a NaN too.
template <int Width, class U>
STREW_INLINE void update_short_row(FloatExtreme<U> op, U* row,
                                   const U* values) requires(sizeof(U) >= 4) {
  using Words = Vector<U, 16>;
  using Bits = typename Words::Type;
  using Reals = typename Vector<std::conditional_t<sizeof(U) == 4, float, double>, 16>::Type;
  const auto extreme = [flip = op.flip](Bits a, Bits b) STREW_LAMBDA {
    a ^= flip;
    b ^= flip;
    const auto a_holds = bits_as<Bits>(bits_as<Reals>(a) >= bits_as<Reals>(b));
    const auto b_holds = bits_as<Bits>(bits_as<Reals>(b) >= bits_as<Reals>(a));
    return ((a | ~a_holds) & (b | ~b_holds)) ^ flip;
  };
  constexpr int whole = Width / Words::lanes * Words::lanes;
  for (int c = 0; c < whole; c += Words::lanes)
    Words::store(row + c, extreme(Words::load(row + c), Words::load(values + c)));
  for (int c = whole; c < Width; ++c) row[c] = extreme(Bits{row[c]}, Bits{values[c]})[0];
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
