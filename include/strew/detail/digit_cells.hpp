#pragma once

// Exact sums that the lanes of a GPU share. They take only integer atomics, so no lane ever waits
// for another.
//
// A cell has a few limbs, used as a ring: digit d goes to limb d modulo their number. It also notes
// which digits its items began at. If those lie close enough together, no two digits have shared a
// limb, and the sum can be read. So no scale has to be known beforehand.

#include "strew/detail/long_sum.hpp"
#if STREW_GPU_COMPILER
#include <Kokkos_Core.hpp>
#endif

namespace strew::detail {

/// Kokkos maps this type to one instruction on every GPU, but `long` to a loop on some.
template <class Word>
using AtomicWord = std::conditional_t<sizeof(Word) == 8, unsigned long long, unsigned>;

template <class Word>
STREW_INLINE AtomicWord<Word>* as_atomic(Word* word) {
  return reinterpret_cast<AtomicWord<Word>*>(word);
}

STREW_INLINE std::int64_t add_atomically(std::int64_t* word, std::int64_t value) {
#if STREW_GPU_COMPILER
  return static_cast<std::int64_t>(
      Kokkos::atomic_fetch_add(as_atomic(word), static_cast<unsigned long long>(value)));
#else
  return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
#endif
}

/// Reads first, because the bits are nearly always set already.
template <class Word>
STREW_INLINE void set_bits_atomically(Word* word, Word bits) {
#if STREW_GPU_COMPILER
  if ((*word & bits) != bits)
    Kokkos::atomic_fetch_or(as_atomic(word), static_cast<AtomicWord<Word>>(bits));
#else
  if ((__atomic_load_n(word, __ATOMIC_RELAXED) & bits) != bits)
    __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
#endif
}

/// Returns the word, and leaves zero.
STREW_INLINE std::int64_t take_atomically(std::int64_t* word) {
#if STREW_GPU_COMPILER
  return static_cast<std::int64_t>(Kokkos::atomic_exchange(as_atomic(word), 0ULL));
#else
  return __atomic_exchange_n(word, 0, __ATOMIC_RELAXED);
#endif
}

/// Why an Accumulator cannot give its sums. These combine by OR.
namespace trouble {
inline constexpr int outside_view = 1;
inline constexpr int range_too_wide = 2;
inline constexpr int too_many_items = 4;
inline constexpr int out_of_memory = 8;
}  // namespace trouble

struct DigitCells {
  /// A cell's words: a bit for each digit that an item began at, its marks, and then its limbs.
  static constexpr int starts = 0;
  static constexpr int marks = 1;
  static constexpr int first_limb = 2;

  std::int64_t* words = nullptr;
  std::int64_t count = 0;
  int limbs = 0;
  int* troubles = nullptr;

  [[nodiscard]] STREW_INLINE std::int64_t* words_of(std::int64_t cell) const {
    return words + cell * (first_limb + limbs);
  }

  template <class Real>
  STREW_INLINE void add(std::int64_t cell, Real value) const {
    if (cell < 0 || cell >= count) return set_bits_atomically(troubles, trouble::outside_view);
    const Digits item = digits_of(value);
    std::int64_t* const own = words_of(cell);
    set_bits_atomically(own + marks, std::int64_t{item.marks});
    if (item.are_zero()) return;
    set_bits_atomically(own + starts, std::int64_t{1} << item.first);
    int limb = item.first % limbs;
    std::int64_t carry = 0;
    for (int i = 0; i < 3; ++i, limb = limb + 1 < limbs ? limb + 1 : 0) {
      const std::int64_t digit = item.digits[i] + carry;
      carry = digit != 0 ? add_to_limb(own + first_limb + limb, digit, i == 2) : 0;
    }
  }

 private:
  /// Whoever finds a limb a quarter full takes its upper half out, and returns that as a carry. An
  /// item's top digit has no limb above it, but is small enough for 2^41 items.
  STREW_INLINE std::int64_t add_to_limb(std::int64_t* limb, std::int64_t digit, bool is_top) const {
    const std::int64_t before = add_atomically(limb, digit);
    const std::int64_t size = before < 0 ? ~before : before;
    if (size >> (is_top ? 62 : 61) == 0) return 0;
    if (is_top) {
      set_bits_atomically(troubles, trouble::too_many_items);
      return 0;
    }
    const std::int64_t taken = take_atomically(limb);
    add_atomically(limb, taken & digit_mask);
    return taken >> limb_bits;
  }
};

}  // namespace strew::detail
