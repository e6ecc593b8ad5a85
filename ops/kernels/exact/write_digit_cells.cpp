#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/exact.hpp"
#include "ops/kernels/launch/items.hpp"

namespace strew::detail {
namespace {

/// The numbers of the digits that a cell's items may have set.
STREW_INLINE Range digits_in(const int64_t* words) {
  const auto starts = static_cast<std::uint64_t>(words[DigitCells::starts]);
  if (starts == 0) return {};
  Range digits{0, 63};
  for (int bits = 32; bits > 0; bits /= 2) {
    if (starts << (64 - digits.first - bits) == 0) digits.first += bits;
    if (starts >> (digits.last + 1 - bits) == 0) digits.last -= bits;
  }
  return {digits.first, digits.last + 3};
}

struct CheckRanges {
  DigitCells cells;

  STREW_INLINE void operator()(int64_t cell) const {
    if (digits_in(cells.words_of(cell)).size() > cells.limbs)
      set_bits_atomically(cells.troubles, trouble::range_too_wide);
  }
};

STREW_INLINE void add_scaled(LongSum<double>& sum, double value, int exponent) {
  sum.add(value, exponent);
}

STREW_INLINE void add_scaled(CompensatedSum& sum, double value, int exponent) {
  const bool is_normal = exponent > -1023 && exponent < 1024;
  sum.add(is_normal ? value * power_of_two(exponent) : bits_as<double>(int64_t{-1}));
}

template <class Real>
struct WriteCells {
  DigitCells cells;
  StridedLoop elements;
  Real* table;

  STREW_INLINE void operator()(int64_t cell) const {
    int64_t* const words = cells.words_of(cell);
    if (words[DigitCells::marks] == 0) return;
    if (*cells.troubles == 0) {
      Real& element = table[elements.locate(cell).table];
      element = exact_sum_of<Real>([&](auto& sum) STREW_LAMBDA {
        sum.add(element);
        add_cell(sum, words);
      });
    }
    for (int i = 0; i < DigitCells::first_limb + cells.limbs; ++i) words[i] = 0;
  }

  template <class Sum>
  STREW_INLINE void add_cell(Sum& sum, const int64_t* words) const {
    const auto infinity = bits_as<double>(std::uint64_t{FloatFormat<double>::infinity});
    const int64_t marks = words[DigitCells::marks];
    if ((marks & mark::not_minus_zero) != 0) sum.add(0.0);
    if ((marks & mark::plus_infinity) != 0) sum.add(infinity);
    if ((marks & mark::minus_infinity) != 0) sum.add(-infinity);
    const Range digits = digits_in(words);
    for (auto digit = static_cast<int>(digits.first); digit < digits.last; ++digit) {
      const int64_t limb = words[DigitCells::first_limb + digit % cells.limbs];
      const int exponent = FloatFormat<Real>::least_exponent + digit * limb_bits;
      // Both halves keep the limb's sign, so that they do not cancel.
      constexpr int64_t base = digit_mask + 1;
      const int64_t upper = limb / base;
      add_scaled(sum, static_cast<double>(limb % base), exponent);
      add_scaled(sum, static_cast<double>(upper), exponent + limb_bits);
    }
  }
};

}  // namespace

int write_digit_cells(const Runtime& runtime, const DigitCells& cells, const StridedLoop& elements,
                      void* table, DType dtype) {
  const char* const label = "strew::write_cells";
  launch_items(runtime, "strew::check_cells", cells.count, CheckRanges{cells});
  if (dtype == DType::float64) {
    launch_items(runtime, label, cells.count,
                 WriteCells<double>{cells, elements, static_cast<double*>(table)});
  } else {
    launch_items(runtime, label, cells.count,
                 WriteCells<float>{cells, elements, static_cast<float*>(table)});
  }
  const int troubles = runtime.fetch(cells.troubles);
  if (troubles != 0) runtime.clear(cells.troubles, sizeof troubles);
  return troubles;
}

}  // namespace strew::detail
