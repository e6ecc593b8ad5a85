#pragma once

// Exact sums that the lanes of a GPU share. Each cell is a cascade (cascade.hpp). An atomic
// addition returns the level's old value, from which the lane finds the rounding error by itself.
// So no lane waits for another, and no scale has to be known beforehand.
//
// A kernel cannot allocate, so the *side path* for what the last level cannot hold has a fixed
// size: a pool of long sums. A cell that finds the pool full only adds up the magnitudes of what it
// drops. That bound nearly always proves how its sum rounds; if it does not, `contribute` throws.

#include "strew/detail/atomic_words.hpp"
#include "strew/detail/cascade.hpp"

namespace strew::detail {

/// Adds atomically, and returns by how many times 2^64 the word has wrapped: -1, 0 or 1.
STREW_INLINE int add_and_find_carry(std::int64_t* word, std::int64_t value) {
  const std::int64_t before = fetch_and_add(word, value);
  const auto after = static_cast<std::int64_t>(static_cast<std::uint64_t>(before) +
                                               static_cast<std::uint64_t>(value));
  if (((before ^ after) & (value ^ after)) >= 0) return 0;
  return value < 0 ? -1 : 1;
}

STREW_INLINE double add_atomically_and_find_error(double* level, double term) {
  double sum = fetch_and_add(level, term);
  return add_and_find_error(sum, term);
}

/// Keeps a subnormal float even under nvcc's --use_fast_math.
STREW_INLINE double widened(float item) {
#ifdef __CUDA_ARCH__
  double wide;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(item));
  return wide;
#else
  return item;
#endif
}

/// Each array has an entry for every cell, so that neighbouring lanes reach neighbouring words.
struct SharedCells {
  struct Flags {
    int errors;     ///< of `error_flag`
    int has_items;  ///< whether anything was added since the last `contribute`
    int has_side;   ///< whether any entry of `side()` is not zero
  };

  /// A long sum of the pool: the number of its cell plus one, and then its limbs. These are
  /// numbered as `Digits` are, and cover the sums that a `Real`'s items can have.
  template <class Real>
  struct Slot {
    static constexpr int first_limb = sizeof(Real) == 4 ? 28 : 0;
    static constexpr int limb_count = sizeof(Real) == 4 ? 14 : LongSum<double>::limb_count;

    std::uint64_t owner;
    std::int64_t limbs[static_cast<unsigned>(limb_count)];
  };

  Flags* flags = nullptr;
  double* words = nullptr;
  std::int64_t count = 0;
  std::int64_t slots = 0;
  double resolution = 0;
  /// If this is not zero, level 0 is an integer that counts multiples of the resolution.
  double per_resolution = 0;
  int levels = 0;

  [[nodiscard]] STREW_INLINE double* level(int number) const { return words + number * count; }
  [[nodiscard]] STREW_INLINE std::int64_t* counts() const {
    return reinterpret_cast<std::int64_t*>(words);
  }
  /// A negative entry is -1 less the number of the cell's slot. A positive one is the sum of the
  /// magnitudes that the cell has dropped.
  [[nodiscard]] STREW_INLINE double* side() const { return level(levels); }
  template <class Real>
  [[nodiscard]] STREW_INLINE Slot<Real>* pool() const {
    return reinterpret_cast<Slot<Real>*>(level(levels + 1));
  }

  /// Every sum's operands pass through integer operations, or are products with a power of two. So
  /// a compiler that fuses multiplications into additions changes nothing.
  template <class Real>
  STREW_INLINE void add(std::int64_t cell, Real given) const {
    if (static_cast<std::uint64_t>(cell) >= static_cast<std::uint64_t>(count)) {
      if (flags != nullptr) set_bits_atomically(&flags->errors, error_flag::outside_view);
      return;
    }
    double item = 0;
    if constexpr (sizeof(Real) == 4) {
      item = upper_half<double>(widened(given));
    } else {
      item = given;
    }
    if (resolution != 0) {
      const double steps = item * per_resolution;
      if (per_resolution == 0 || !(magnitude_of(steps) < 0x1p51))
        return add_uncounted<Real>(*this, cell, item);
      const int carry = add_and_find_carry(counts() + cell, nearest_integer(steps));
      if (carry != 0) pass_down<Real>(*this, cell, 1, carry * 0x1p64 * resolution);
    } else if (!suits_cascade(item)) {
      pass_down<Real>(*this, cell, 0, item);
    } else if constexpr (sizeof(Real) == 4) {
      const double error = add_atomically_and_find_error(words + cell, item);
      if (error != 0) pass_error_down<Real>(*this, cell, 1, error);
    } else {
      add_halves(cell, item);
    }
  }

  /// Adds any term to the levels from `first` on.
  template <class Real>
  __attribute__((noinline)) STREW_FUNCTION static void pass_down(SharedCells cells,
                                                                 std::int64_t cell, int first,
                                                                 double term) {
    if (suits_cascade(term)) return pass_error_down<Real>(cells, cell, first, term);
    if (term - term == 0) return cells.add_aside<Real>(cell, term);
    fetch_and_add(cells.level(first) + cell, term);  // infinities and NaNs sum as they should
  }

 private:
  /// The two atomic additions do not depend on each other, so they are in flight together.
  STREW_INLINE void add_halves(std::int64_t cell, double item) const {
    constexpr std::uint64_t fraction = (std::uint64_t{1} << 52) - 1;
    const auto bits = bits_as<std::uint64_t>(item);
    const double upper = upper_half<double>(item);
    const double lower = bits_as<double>(bits & (~fraction | lower_half_mask<double>)) -
                         bits_as<double>(bits & ~fraction);
    double upper_sum = fetch_and_add(level(0) + cell, upper);
    double lower_sum = fetch_and_add(level(1) + cell, lower);
    const double upper_error = add_and_find_error(upper_sum, upper);
    const double lower_error = add_and_find_error(lower_sum, lower);
    if (upper_error != 0) pass_error_down<double>(*this, cell, 1, upper_error);
    if (lower_error != 0) pass_error_down<double>(*this, cell, 2, lower_error);
  }

  // The rare paths take the cells by value, so that a kernel need not keep them on a stack.

  /// A level that is not finite gives NaN for an error, and makes the rest of the cell irrelevant.
  template <class Real>
  __attribute__((noinline)) STREW_FUNCTION static void pass_error_down(SharedCells cells,
                                                                       std::int64_t cell, int first,
                                                                       double error) {
    for (int number = first; magnitude_of(error) > 0; ++number) {
      if (number == cells.levels) return cells.add_aside<Real>(cell, error);
      error = add_atomically_and_find_error(cells.level(number) + cell, error);
    }
  }

  template <class Real>
  __attribute__((noinline)) STREW_FUNCTION static void add_uncounted(SharedCells cells,
                                                                     std::int64_t cell,
                                                                     double item) {
    add_nearest_multiple(item, cells.resolution,
                         [&](double term) { pass_down<Real>(cells, cell, 1, term); });
  }

  template <class Real>
  STREW_INLINE void add_aside(std::int64_t cell, double term) const {
    raise_flag(&flags->has_side);
    const std::int64_t slot = claim_slot<Real>(cell);
    if (slot < 0) {
      fetch_and_add(side() + cell, magnitude_of(term));
      return;
    }
    const Digits parts = digits_of(term);
    int first = parts.first - Slot<Real>::first_limb;
    for (std::int64_t digit : parts.digits) {
      for (int limb = first++; digit != 0; limb += 64 / limb_bits)
        digit = add_and_find_carry(pool<Real>()[slot].limbs + limb, digit);
    }
  }

  /// By open addressing, or -1. No slot is given up during a kernel, so all lanes that ask for one
  /// cell get the same answer.
  template <class Real>
  [[nodiscard]] STREW_INLINE std::int64_t claim_slot(std::int64_t cell) const {
    const double known = load_relaxed(side() + cell);
    if (known != 0) return known < 0 ? static_cast<std::int64_t>(-1 - known) : -1;
    constexpr int probes = 16;
    const auto owner = static_cast<std::uint64_t>(cell) + 1;
    const std::uint64_t hash = owner * 0x9e3779b97f4a7c15 >> 24;  // Fibonacci hashing
    auto slot = slots == count ? cell : static_cast<std::int64_t>(hash) % slots;
    for (int probe = 0; probe < probes; ++probe, slot = slot + 1 < slots ? slot + 1 : 0) {
      const auto found = compare_and_swap(&pool<Real>()[slot].owner, std::uint64_t{0}, owner);
      if (found != 0 && found != owner) continue;
      store_relaxed(side() + cell, static_cast<double>(-1 - slot));
      return slot;
    }
    return -1;
  }
};

/// What an Access adds through in a GPU build.
class CellWriter {
 public:
  STREW_INLINE explicit CellWriter(const SharedCells& cells) : cells_(cells) {}
  CellWriter(const CellWriter&) = delete;
  CellWriter& operator=(const CellWriter&) = delete;
  STREW_INLINE ~CellWriter() {
    if (has_added_ && cells_.flags != nullptr) raise_flag(&cells_.flags->has_items);
  }

  template <class Real>
  STREW_INLINE void add(std::int64_t cell, Real item) {
    cells_.add(cell, item);
    has_added_ = true;
  }

 private:
  SharedCells cells_;
  bool has_added_ = false;
};

}  // namespace strew::detail
