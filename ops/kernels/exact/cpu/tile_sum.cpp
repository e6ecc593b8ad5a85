#include "ops/kernels/exact/cpu/tile_sum.hpp"

#include <algorithm>

namespace strew::detail {
namespace {

STREW_INLINE bool is_minus_zero(double value) {
  return bits_as<std::uint64_t>(value) == FloatFormat<double>::sign;
}

/// For an integer below 2^51. Unlike a cast, this vectorises on every target.
STREW_INLINE double as_double(int64_t integer) {
  return bits_as<double>(integer + bits_as<int64_t>(integer_bias)) - integer_bias;
}

/// A biased count split into 32-bit halves, so that summing over all threads cannot overflow.
struct CountParts {
  int64_t upper;  ///< in units of 2^32
  int64_t lower;

  STREW_INLINE static CountParts of(int64_t count) {
    return {static_cast<int64_t>(static_cast<std::uint64_t>(count) >> limb_bits) -
                (CountWindow::bias >> limb_bits),
            count & digit_mask};
  }
  [[nodiscard]] STREW_INLINE double upper_term(double resolution) const {
    return as_double(upper) * (0x1p32 * resolution);
  }
  [[nodiscard]] STREW_INLINE double lower_term(double resolution) const {
    return as_double(lower) * resolution;
  }
};

/// The cells that lie in both.
Range overlap(const CountWindow& window, Range cells) {
  return {max(cells.first, window.cells.first), min(cells.last, window.cells.last)};
}

/// Two terms of a cell, and whether they show that it was touched.
struct TwoTerms {
  double first;
  double second;
  bool is_touched;
};

}  // namespace

TileSum::TileSum(const ScatterProblem& problem, const PartialSums& partial)
    : problem_(problem), partial_(partial), layout_(tile_layout(problem)) {}

void TileSum::collect(int64_t tile) {
  first_cell_ = tile << layout_.cell_bits;
  pairs_.clear();
  singles_.clear();
  windows_.clear();
  logs_.clear();
  for (const TiledSums* const sums : partial_.tiled) {
    for (int layer = 0; layer < TiledSums::layer_count; ++layer) {
      if (const double* const found = sums->find_tile(layer, tile))
        (layer == 0 ? pairs_ : singles_).push_back(found);
    }
    if (const auto terms = sums->log().in_tile(tile); !terms.empty()) logs_.push_back(terms);
  }
  for (const CountWindow& window : partial_.windows) {
    if (overlap(window, {first_cell_, first_cell_ + layout_.tile_cells()}).size() > 0)
      windows_.push_back(window);
  }
  long_tile_ = partial_.overflow != nullptr ? partial_.overflow->find(tile) : nullptr;
}

bool TileSum::is_dense() const {
  return !pairs_.empty() || !singles_.empty() || !windows_.empty() || long_tile_ != nullptr;
}

template <class Visit>
void TileSum::for_each_term_in(Range places, const Visit& visit) const {
  for (const std::span<const Term> log : logs_) {
    auto term = std::partition_point(log.begin(), log.end(), [&](const Term& other) {
      return other.cell - first_cell_ < places.first;
    });
    for (; term != log.end() && term->cell - first_cell_ < places.last; ++term)
      visit(term->cell - first_cell_, term->value);
  }
}

template <class Sum>
STREW_INLINE void TileSum::add_cell_to(Sum& sum, int64_t place) const {
  for (const double* const pairs : pairs_) {
    sum.add(pairs[2 * place]);
    sum.add(-(0 - pairs[2 * place + 1]));
  }
  for (const double* const singles : singles_) sum.add(singles[place]);
  for_each_term_in({place, place + 1}, [&](int64_t /*place*/, double term) { sum.add(term); });
  for (const CountWindow& window : windows_) {
    const int64_t at = first_cell_ + place;
    if (overlap(window, {at, at + 1}).size() <= 0) continue;
    sum.add(CountParts::of(window.counts[at]).upper_term(partial_.resolution));
    sum.add(CountParts::of(window.counts[at]).lower_term(partial_.resolution));
  }
  if (long_tile_ != nullptr) long_tile_->add_cell_to(sum, place);
}

template <class Real>
Real TileSum::finish_cell(int64_t place, Real own) const {
  const Real result = exact_sum_of<Real>([&](auto& sum) {
    if (problem_.own != InitialValue::none) sum.add(problem_.own == InitialValue::self ? own : 0.0);
    add_cell_to(sum, place);
  });
  return partial_.is_accumulator ? own_if_unchanged(own, result) : result;
}

template <class TermsAt>
STREW_INLINE void TileSum::update(int64_t count, bool is_first, const TermsAt& terms_at) {
  // These are lambdas because g++ does not vectorise a loop whose body declares the structs.
  const auto start = [&](int64_t i) STREW_LAMBDA {
    auto [high, second, is_touched] = terms_at(i);
    low_[i] = add_and_find_error(high, second);
    high_[i] = high;
    lost_[i] = 0;
    touched_[i] = is_touched ? 1 : 0;
  };
  const auto add = [&](int64_t i) STREW_LAMBDA {
    const auto [first, second, is_touched] = terms_at(i);
    CompensatedSum sum{high_[i], low_[i], lost_[i]};
    sum.add(first);
    sum.add(second);
    high_[i] = sum.high;
    low_[i] = sum.low;
    lost_[i] = sum.lost;
    touched_[i] |= is_touched ? 1 : 0;
  };
  const auto for_each_cell = [&](const auto& step) STREW_LAMBDA {
    STREW_SIMD
    for (int64_t i = 0; i < count; ++i) step(i);
  };
  is_first ? for_each_cell(start) : for_each_cell(add);
}

void TileSum::add_windows(Range places, bool is_first) {
  const int64_t first = first_cell_ + places.first;
  int64_t uppers[block_cells]{};
  int64_t lowers[block_cells]{};
  for (const CountWindow& window : windows_) {
    const Range cells = overlap(window, {first, first + places.size()});
    const int64_t* const counts = window.counts;
    for (int64_t cell = cells.first; cell < cells.last; ++cell) {
      const CountParts parts = CountParts::of(counts[cell]);
      uppers[cell - first] += parts.upper;
      lowers[cell - first] += parts.lower;
    }
  }
  const double resolution = partial_.resolution;
  update(places.size(), is_first, [&](int64_t i) STREW_LAMBDA {
    const CountParts sum{uppers[i], lowers[i]};
    return TwoTerms{sum.upper_term(resolution), sum.lower_term(resolution),
                    (sum.upper | sum.lower) != 0};
  });
}

void TileSum::add_parts(Range places) {
  const int64_t count = places.size();
  bool is_first = true;
  for (const double* const tile : pairs_) {
    const double* const pairs = tile + 2 * places.first;
    // -(0 - x) turns +0 into -0, so that the upper half alone decides the sign of a zero sum.
    update(count, std::exchange(is_first, false), [=](int64_t i) STREW_LAMBDA {
      return TwoTerms{pairs[2 * i], -(0 - pairs[2 * i + 1]), !is_minus_zero(pairs[2 * i + 1])};
    });
  }
  for (const double* const tile : singles_) {
    const double* const singles = tile + places.first;
    update(count, std::exchange(is_first, false), [=](int64_t i) STREW_LAMBDA {
      return TwoTerms{singles[i], -0.0, !is_minus_zero(singles[i])};
    });
  }
  if (!windows_.empty()) add_windows(places, std::exchange(is_first, false));
  if (is_first) update(count, true, [](int64_t) { return TwoTerms{-0.0, -0.0, false}; });

  const auto change = [&](int64_t place, const auto& add) {
    const int64_t i = place - places.first;
    CompensatedSum sum{high_[i], low_[i], lost_[i]};
    add(sum);
    high_[i] = sum.high;
    low_[i] = sum.low;
    lost_[i] = sum.lost;
    touched_[i] = 1;
  };
  for_each_term_in(places, [&](int64_t place, double term) {
    change(place, [&](auto& sum) { sum.add(term); });
  });
  for (int64_t place = places.first; long_tile_ != nullptr && place < places.last; ++place)
    change(place, [&](auto& sum) { long_tile_->add_cell_to(sum, place); });
}

template <class Real>
void TileSum::finish_block(Range places, Real* __restrict elements) {
  add_parts(places);
  const int64_t count = places.size();
  const bool has_own = problem_.own == InitialValue::self;
  const double initial = problem_.own == InitialValue::zero ? 0.0 : -0.0;
  // For an Accumulator, a cell whose items sum to zero counts as untouched.
  const double skipped_magnitude = partial_.is_accumulator ? 0 : -1;
  // Writes the cells whose rounding `try_rounding` can prove, and returns how many touched ones are
  // left.
  const auto write = [&](bool clears, const auto& try_rounding) STREW_LAMBDA {
    int64_t left = 0;
    int64_t is_done[block_cells];
    Real results[block_cells];
    for (int64_t i = 0; i < count; ++i) {
      CompensatedSum sum{high_[i], low_[i], lost_[i]};
      const int64_t was_touched = touched_[i];
      const int64_t is_touched =
          magnitude_of(sum.high + sum.low) + sum.lost == skipped_magnitude ? 0 : was_touched;
      const double own = elements[i];
      is_done[i] = try_rounding(sum, has_own ? own : initial, results[i]) ? is_touched : 0;
      left += touched_[i] = is_touched - is_done[i];
    }
    // A separate loop, or g++ would not vectorise it for floats.
    for (int64_t i = 0; i < count; ++i) {
      const Real otherwise = clears ? 0 : elements[i];
      const Real result = results[i];
      elements[i] = is_done[i] != 0 ? result : otherwise;
    }
    return left;
  };
  // The usual case: a sum of floats fits one double, and a sum of doubles two.
  const auto if_exact = [](CompensatedSum sum, double own, Real& result) STREW_LAMBDA {
    if constexpr (std::is_same_v<Real, float>) {
      const double error = add_and_find_error(sum.high, own);
      result = static_cast<float>(sum.high);
      return magnitude_of(error) + magnitude_of(sum.low) + sum.lost == 0;
    } else {
      sum.add(own);
      result = sum.rounded<Real>();
      return sum.is_exact();
    }
  };
  const auto if_certain = [](CompensatedSum sum, double own, Real& result) STREW_LAMBDA {
    sum.add(own);
    result = sum.rounded<Real>();
    return sum.is_within_one_rounding<Real>();
  };
  if (write(problem_.clears_empty, if_exact) == 0 || write(false, if_certain) == 0) return;
  for (int64_t i = 0; i < count; ++i) {
    if (touched_[i] != 0) elements[i] = finish_cell(places.first + i, elements[i]);
  }
}

template <class Real>
void TileSum::finish_cells(Range places, Real* elements) {
  for (int64_t first = places.first; first < places.last; first += block_cells)
    finish_block({first, min(first + block_cells, places.last)}, elements + (first - places.first));
}

void TileSum::read_cells(Range places, const int64_t* elements, SumPair* pairs,
                         std::vector<ExtraTerm>& extras) {
  constexpr int64_t least_for_vectors = 8;
  const bool has_vectors = places.size() >= least_for_vectors;
  if (has_vectors) add_parts(places);
  std::uint64_t lost = has_vectors ? 0 : 1;
  for (int64_t i = 0; has_vectors && i < places.size(); ++i) {
    pairs[elements[i]] = {high_[i], low_[i]};
    lost |= bits_as<std::uint64_t>(lost_[i]);
  }
  const auto spill = [&](const ExtraTerm& extra) { extras.push_back(extra); };
  for (int64_t i = 0; lost != 0 && i < places.size(); ++i) {
    if (has_vectors && lost_[i] == 0) continue;
    PairMaker<decltype(spill)> maker{spill, elements[i]};
    add_cell_to(maker, places.first + i);
    pairs[elements[i]] = maker.pair();
  }
}

template float TileSum::finish_cell(int64_t, float) const;
template double TileSum::finish_cell(int64_t, double) const;
template void TileSum::finish_cells(Range, float*);
template void TileSum::finish_cells(Range, double*);

}  // namespace strew::detail
