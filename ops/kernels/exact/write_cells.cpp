#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/exact.hpp"
#include "ops/kernels/launch/items.hpp"

namespace strew::detail {
namespace {

template <class Real>
struct CellsAndTable {
  using Slot = SharedCells::Slot<Real>;

  SharedCells cells;
  SharedCells* with_flags;
  StridedLoop elements;
  Real* table;

  [[nodiscard]] STREW_INLINE double side_of(int64_t cell) const {
    return with_flags->has_side != 0 ? cells.side()[cell] : 0;
  }
  [[nodiscard]] STREW_INLINE Slot& slot_at(double side) const {
    return cells.pool<Real>()[static_cast<int64_t>(-1 - side)];
  }

  /// The exact sum of the cell, its element's own value and one more term.
  [[nodiscard]] STREW_INLINE Real total(int64_t cell, double side, Real own, double more) const {
    return exact_sum_of<Real>([&](auto& sum) STREW_LAMBDA {
      sum.add(double{own});
      if (more != 0) sum.add(more);
      const bool has_counts = cells.per_resolution != 0;
      if (has_counts) {
        const int64_t count = cells.counts()[cell];
        sum.add(static_cast<double>(count & ~digit_mask) * cells.resolution);
        sum.add(static_cast<double>(count & digit_mask) * cells.resolution);
      }
      for (int number = has_counts ? 1 : 0; number < cells.levels; ++number)
        sum.add(cells.level(number)[cell]);
      for (int i = 0; side < 0 && i < Slot::limb_count; ++i) {
        // Both halves keep the limb's sign, so that they do not cancel.
        constexpr int64_t base = digit_mask + 1;
        const int64_t limb = slot_at(side).limbs[i];
        const int64_t upper = limb / base;
        const int scale = FloatFormat<double>::least_exponent + (Slot::first_limb + i) * limb_bits;
        if (limb % base != 0) sum.add(static_cast<double>(limb % base), scale);
        if (upper != 0) sum.add(static_cast<double>(upper), scale + limb_bits);
      }
    });
  }
};

/// A cell that has dropped terms must round alike whatever their signs were. The factor of two
/// covers the rounding of the bound itself.
template <class Real>
struct CheckDropped : CellsAndTable<Real> {
  STREW_INLINE void operator()(int64_t cell) const {
    const double dropped = this->side_of(cell);
    if (dropped <= 0) return;
    const Real own = this->table[this->elements.locate(cell).table];
    Real ends[2];
    STREW_NO_UNROLL
    for (int end = 0; end < 2; ++end)
      ends[end] = this->total(cell, 0, own, (4 * end - 2) * dropped);
    if (ends[0] != ends[1] && !(is_nan(ends[0]) && is_nan(ends[1])))
      set_bits_atomically(&this->with_flags->errors, error_flag::rounding_unknown);
  }
};

template <class Real>
struct WriteCells : CellsAndTable<Real> {
  bool keeps_sums;

  STREW_INLINE void operator()(int64_t cell) const {
    const SharedCells& all = this->cells;
    const double side = this->side_of(cell);
    auto bits = bits_as<std::uint64_t>(side);
    for (int number = 0; number < all.levels; ++number)
      bits |= bits_as<std::uint64_t>(all.level(number)[cell]);
    if (bits == 0 || this->with_flags->errors != 0) return;
    Real& element = this->table[this->elements.locate(cell).table];
    element = own_if_unchanged(element, this->total(cell, side, element, 0));
    if (keeps_sums) return;
    for (int number = 0; number < all.levels; ++number) all.level(number)[cell] = 0;
    if (side < 0) this->slot_at(side) = {};
    if (side != 0) all.side()[cell] = 0;
  }
};

template <class Real>
void write_as(const Runtime& runtime, const CellsAndTable<Real>& both, bool keeps_sums) {
  launch_items(runtime, "strew::check_cells", both.cells.count, CheckDropped<Real>{both});
  launch_items(runtime, "strew::write_cells", both.cells.count, WriteCells<Real>{both, keeps_sums});
}

}  // namespace

int write_cells(const Runtime& runtime, const SharedCells& cells, SharedCells* with_flags,
                const StridedLoop& elements, const Tensor& table, bool keeps_sums) {
  if (table.dtype() == DType::float64) {
    write_as<double>(runtime, {cells, with_flags, elements, static_cast<double*>(table.data())},
                     keeps_sums);
  } else {
    write_as<float>(runtime, {cells, with_flags, elements, static_cast<float*>(table.data())},
                    keeps_sums);
  }
  runtime.clear(&with_flags->has_items, sizeof(int));
  if (!keeps_sums) runtime.clear(&with_flags->has_side, sizeof(int));
  return runtime.fetch(&with_flags->errors);
}

}  // namespace strew::detail
