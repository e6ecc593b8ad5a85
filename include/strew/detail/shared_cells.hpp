#pragma once

// Exact sums that all threads of a GPU add to. Each cell is a cascade (cascade.hpp). An atomic
// addition returns the level's old value, from which the thread computes the rounding error. So no
// thread waits for another, and no scale has to be known beforehand. Atomics on one address take
// turns, so lanes of a warp that share a cell, as sorted particles do, first sum their items.
//
// What the last level cannot hold overflows into a pool of long sums, the *side path*. A kernel
// cannot allocate, so the pool has a fixed size. If it is full, a cell drops the term and adds its
// magnitude to an error bound. That bound is nearly always too small to affect the rounded sum; if
// it is not, `contribute` throws.

#include "strew/detail/atomic_words.hpp"
#include "strew/detail/cascade.hpp"
#include "strew/detail/warp.hpp"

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

STREW_INLINE double widened(double item) { return item; }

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

/// This struct is in the same memory space as the cells, so that a kernel can pass it to the slow
/// path as one pointer. Each level is an array over all cells, so that accesses coalesce.
struct SharedCells {
  /// A long sum of the pool. Its owner is the number of its cell plus one. Its limbs are
  /// numbered as `Digits` are, and cover the sums that a `Real`'s items can have.
  template <class Real>
  struct Slot {
    static constexpr int first_limb = sizeof(Real) == 4 ? 28 : 0;
    static constexpr int limb_count = sizeof(Real) == 4 ? 14 : LongSum<double>::limb_count;

    std::uint64_t owner;
    double dropped;  ///< the error bound (see `side()`) of sums received from other ranks
    std::int64_t limbs[static_cast<unsigned>(limb_count)];
  };

  double* words = nullptr;
  std::int64_t count = 0;
  std::int64_t slots = 0;
  double resolution = 0;
  /// If this is not zero, level 0 is an integer that counts multiples of the resolution.
  double per_resolution = 0;
  int levels = 0;
  /// Whether level 0 starts from -0, which it keeps only while all items are -0. The sign of a zero
  /// sum then follows an operator's rule, and not an Accumulator's.
  bool has_signed_zeros = false;

  int errors = 0;     ///< of `error_flag`
  int has_items = 0;  ///< whether anything was added since the last `contribute`
  int has_side = 0;   ///< whether any entry of `side()` is not zero

  /// What level 0 holds in an empty cell. The other words are +0.
  [[nodiscard]] STREW_INLINE double empty_level() const { return has_signed_zeros ? -0.0 : 0.0; }
  [[nodiscard]] STREW_INLINE double* level(int number) const { return words + number * count; }
  [[nodiscard]] STREW_INLINE std::int64_t* counts() const {
    return reinterpret_cast<std::int64_t*>(words);
  }
  /// One entry per cell. A negative one is -1 - slot, for the cell's slot in the pool. A positive
  /// one is the sum of the magnitudes of the terms that the cell has dropped.
  [[nodiscard]] STREW_INLINE double* side() const { return level(levels); }
  template <class Real>
  [[nodiscard]] STREW_INLINE Slot<Real>* pool() const {
    return reinterpret_cast<Slot<Real>*>(level(levels + 1));
  }

  /// Adds any term to the levels from `first` on.
  template <class Real>
  STREW_INLINE void pass_down(std::int64_t cell, int first, double term) {
    if (term - term != 0) {  // infinities and NaNs sum as they should
      fetch_and_add(level(first) + cell, term);
      return;
    }
    // A level that is not finite gives NaN for an error, and makes the rest of the cell irrelevant.
    for (int number = suits_cascade(term) ? first : levels; magnitude_of(term) > 0; ++number) {
      if (number == levels) return add_aside<Real>(cell, term);
      term = add_atomically_and_find_error(level(number) + cell, term);
    }
  }

 private:
  template <class Real>
  STREW_INLINE void add_aside(std::int64_t cell, double term) {
    raise_flag(&has_side);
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

  /// Finds or claims the cell's slot by linear probing, or returns -1. No slot is freed during a
  /// kernel, so all threads that ask for one cell get the same answer.
  template <class Real>
  [[nodiscard]] STREW_INLINE std::int64_t claim_slot(std::int64_t cell) const {
    const double known = load_relaxed(side() + cell);
    if (known != 0) return known < 0 ? static_cast<std::int64_t>(-1 - known) : -1;
    constexpr int probes = 16;
    const auto owner = static_cast<std::uint64_t>(cell) + 1;
    // Fibonacci hashing, to 30 bits.
    const auto hash = static_cast<std::int64_t>(owner * 0x9e3779b97f4a7c15 >> 34);
    std::int64_t slot = slots == count ? cell : hash * slots >> 30;
    STREW_NO_UNROLL
    for (int probe = 0; probe < probes; ++probe, slot = slot + 1 < slots ? slot + 1 : 0) {
      const auto found = compare_and_swap(&pool<Real>()[slot].owner, std::uint64_t{0}, owner);
      if (found != 0 && found != owner) continue;
      store_relaxed(side() + cell, static_cast<double>(-1 - slot));
      return slot;
    }
    return -1;
  }
};

/// What a kernel needs in order to add to the cells.
struct CellsHandle {
  SharedCells* cells = nullptr;
  double* words = nullptr;
  std::int64_t count = 0;
  double per_resolution = 0;
  /// Larger items take the slow path. If `per_resolution` is set, this is in multiples of the
  /// resolution.
  double limit = -1;

  template <class Real, class Warp = HardwareWarp>
  STREW_INLINE void add(std::int64_t cell, Real item) const {
    add_item<Real, Warp>(*this, cell, widened(item));
  }

 private:
  /// What the fast path adds to levels 0 and 1.
  struct Parts {
    std::int64_t upper;  ///< a count, or the bits of a double
    double lower;        ///< only a double without a resolution has one
  };

  /// Either a whole item or, if `is_left_over`, the errors that the fast path left for levels 1 and
  /// 2.
  struct Rest {
    double first;
    double second;
    bool is_left_over;
  };

  /// If this were inlined, nvcc would stop unrolling the caller's loops over a cell's corners, and
  /// move their arrays from registers to memory.
  ///
  /// FMA contraction cannot change the result: the operands of every sum come from integer
  /// operations, or are exact products with a power of two.
  template <class Real, class Warp>
  __attribute__((noinline)) STREW_FUNCTION static void add_item(CellsHandle to, std::int64_t cell,
                                                                double item) {
    const double steps = item * to.per_resolution;
    Rest rest{item, 0, false};
    if (static_cast<std::uint64_t>(cell) < static_cast<std::uint64_t>(to.count) &&
        magnitude_of(to.has_counts() ? steps : item) <= to.limit) {
      Parts parts = to.has_counts() ? Parts{nearest_integer(steps), 0} : halves_of<Real>(item);
      const Warp warp = Warp::converged();
      if (has_equal_neighbours(warp, static_cast<unsigned>(cell)) &&
          !to.sum_with_peers<Real>(warp, cell, parts))
        return;
      rest = to.has_counts() ? to.add_count(cell, parts.upper) : to.add_halves<Real>(cell, parts);
      if (rest.first == 0 && rest.second == 0) return;
    }
    add_rest<Real>(to.cells, cell, rest);
  }

  [[nodiscard]] STREW_INLINE bool has_counts() const { return per_resolution != 0; }

  template <class Real>
  STREW_INLINE static Parts halves_of(double item) {
    const auto upper = bits_as<std::int64_t>(upper_half<double>(item));
    if constexpr (sizeof(Real) == 4) return {upper, 0};
    constexpr std::uint64_t fraction = (std::uint64_t{1} << 52) - 1;
    const auto bits = bits_as<std::uint64_t>(item);
    const double lower = bits_as<double>(bits & (~fraction | lower_half_mask<double>)) -
                         bits_as<double>(bits & ~fraction);
    return {upper, lower};
  }

  /// Adds to the integer in level 0, and returns its carry, in units of 2^64 times the resolution.
  [[nodiscard]] STREW_INLINE Rest add_count(std::int64_t cell, std::int64_t steps) const {
    const int carry = add_and_find_carry(reinterpret_cast<std::int64_t*>(words) + cell, steps);
    return {carry == 0 ? 0.0 : carry < 0 ? -1.0 : 1.0, 0, true};
  }

  /// The two atomic additions do not depend on each other, so they are in flight together.
  template <class Real>
  [[nodiscard]] STREW_INLINE Rest add_halves(std::int64_t cell, const Parts& parts) const {
    const auto upper = bits_as<double>(parts.upper);
    double upper_sum = fetch_and_add(words + cell, upper);
    if constexpr (sizeof(Real) == 4) return {add_and_find_error(upper_sum, upper), 0, true};
    double lower_sum = fetch_and_add(words + count + cell, parts.lower);
    return {add_and_find_error(upper_sum, upper), add_and_find_error(lower_sum, parts.lower), true};
  }

  /// Gives the first of the lanes that share a cell the sum of their parts, and returns whether
  /// this is that lane. Counts of up to 2^50 cannot overflow here. Halves seldom round, and their
  /// errors go to the cell's lower levels.
  ///
  /// The lanes may be adding to different accumulators, so they are matched by address, and all
  /// make the same shuffles whether they count or not.
  template <class Real, class Warp>
  STREW_INLINE bool sum_with_peers(const Warp& warp, std::int64_t cell, Parts& parts) const {
    const auto take = [&](int from, bool takes) {
      const std::int64_t upper = warp.shuffle(parts.upper, from);
      const double lower = sizeof(Real) == 8 ? warp.shuffle(parts.lower, from) : 0;
      if (!takes) return;
      if (has_counts()) {
        parts.upper += upper;
        return;
      }
      auto sum = bits_as<double>(parts.upper);
      const Rest errors{add_and_find_error(sum, bits_as<double>(upper)),
                        sizeof(Real) == 8 ? add_and_find_error(parts.lower, lower) : 0, true};
      parts.upper = bits_as<std::int64_t>(sum);
      if (errors.first != 0 || errors.second != 0) add_rest<Real>(cells, cell, errors);
    };
    return reduce_peers(warp, peers_of(warp, reinterpret_cast<std::uint64_t>(words + cell)), take);
  }

  template <class Real>
  __attribute__((noinline)) STREW_FUNCTION static void add_rest(SharedCells* cells,
                                                                std::int64_t cell, Rest rest) {
    if (cells == nullptr) return;
    if (cell < 0 || cell >= cells->count)
      return set_bits_atomically(&cells->errors, error_flag::outside_view);
    const bool has_resolution = cells->resolution != 0;
    int level = rest.is_left_over || has_resolution ? 1 : 0;
    if (rest.is_left_over) {
      if (has_resolution) rest.first *= 0x1p64 * cells->resolution;
      if (rest.first != rest.first) return;  // the cell is not finite
    } else if (has_resolution) {
      const Multiple multiple = nearest_multiple(rest.first, cells->resolution);
      rest = {multiple.term, multiple.more, false};
    }
    STREW_NO_UNROLL
    for (int turn = 0; turn < 2; ++turn, ++level)
      cells->pass_down<Real>(cell, level, turn == 0 ? rest.first : rest.second);
  }
};

/// How an Accumulator::Access adds items in a GPU build.
class CellWriter {
 public:
  STREW_INLINE explicit CellWriter(const CellsHandle& handle) : handle_(handle) {}
  CellWriter(const CellWriter&) = delete;
  CellWriter(CellWriter&&) = default;
  CellWriter& operator=(const CellWriter&) = delete;
  STREW_INLINE ~CellWriter() {
    if (has_added_ && handle_.cells != nullptr) raise_flag(&handle_.cells->has_items);
  }

  template <class Real>
  STREW_INLINE void add(std::int64_t cell, Real item) {
    handle_.add(cell, item);
    has_added_ = true;
  }

 private:
  CellsHandle handle_;
  bool has_added_ = false;
};

}  // namespace strew::detail
