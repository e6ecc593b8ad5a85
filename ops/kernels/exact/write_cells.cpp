#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/cell_terms.hpp"
#include "ops/kernels/exact/exact.hpp"
#include "ops/kernels/launch/items.hpp"

namespace strew::detail {
namespace {

struct ClearCells {
  SharedCells cells;
  SharedCells* device_cells;
  int64_t word_count;

  STREW_INLINE void operator()(int64_t item) const {
    if (item == 0) *device_cells = cells;
    if (item < word_count) cells.words[item] = item < cells.count ? cells.empty_level() : 0;
  }
};

template <class Real>
struct CellsAndTable : CellTerms<Real> {
  StridedLoop elements;
  WrittenCells written;
  Real* table;

  /// The exact sum of the cell, its element's own value and one more term.
  [[nodiscard]] STREW_INLINE Real total(int64_t cell, double side, Real own, double more) const {
    return exact_sum_of<Real>([&](auto& sum) STREW_LAMBDA {
      sum.add(double{own});
      if (more != 0) sum.add(more);
      this->add_cell_to(sum, cell, side);
    });
  }
};

/// A cell that has dropped terms must round to the same value at both ends of its error bound. The
/// factor of two covers the rounding of the bound itself.
template <class Real>
struct CheckDropped : CellsAndTable<Real> {
  STREW_INLINE void operator()(int64_t cell) const {
    const double side = this->side_of(cell);
    const double dropped = this->dropped_by(side);
    if (dropped <= 0 || !this->written.has(cell)) return;
    const Real own = this->table[this->elements.locate(cell).table];
    Real ends[2];
    STREW_NO_UNROLL
    for (int end = 0; end < 2; ++end)
      ends[end] = this->total(cell, side, own, (4 * end - 2) * dropped);
    if (ends[0] != ends[1] && !(is_nan(ends[0]) && is_nan(ends[1])))
      set_bits_atomically(&this->device_cells->errors, error_flag::rounding_unknown);
  }
};

template <class Real>
struct WriteCells : CellsAndTable<Real> {
  bool keeps_sums;

  STREW_INLINE void operator()(int64_t cell) const {
    const SharedCells& all = this->cells;
    const double side = this->side_of(cell);
    auto bits = bits_as<std::uint64_t>(all.words[cell]) ^ bits_as<std::uint64_t>(all.empty_level());
    bits |= bits_as<std::uint64_t>(side);
    for (int number = 1; number < all.levels; ++number)
      bits |= bits_as<std::uint64_t>(all.level(number)[cell]);
    if (bits == 0 || this->device_cells->errors != 0) return;
    if (this->written.has(cell)) {
      Real& element = this->table[this->elements.locate(cell).table];
      const Real sum = this->total(cell, side, element, 0);
      element = all.has_signed_zeros ? sum : own_if_unchanged(element, sum);
    }
    if (keeps_sums) return;
    all.words[cell] = all.empty_level();
    for (int number = 1; number < all.levels; ++number) all.level(number)[cell] = 0;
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

void clear_cells(const Runtime& runtime, const SharedCells& cells, SharedCells* device_cells,
                 int64_t word_count) {
  launch_items(runtime, "strew::clear_cells", max(word_count, 1),
               ClearCells{cells, device_cells, word_count});
}

int write_cells(const Runtime& runtime, const SharedCells& cells, SharedCells* device_cells,
                DType dtype, const StridedLoop& elements, const WrittenCells& written, void* table,
                bool keeps_sums) {
  if (dtype == DType::float64) {
    write_as<double>(runtime,
                     {{cells, device_cells}, elements, written, static_cast<double*>(table)},
                     keeps_sums);
  } else {
    write_as<float>(runtime, {{cells, device_cells}, elements, written, static_cast<float*>(table)},
                    keeps_sums);
  }
  runtime.clear(&device_cells->has_items, sizeof(int));
  if (!keeps_sums) runtime.clear(&device_cells->has_side, sizeof(int));
  return runtime.fetch(&device_cells->errors);
}

}  // namespace strew::detail
