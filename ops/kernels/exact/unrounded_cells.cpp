// Reading a GPU's cells without rounding, and adding such sums to them.

#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/exact/cell_terms.hpp"
#include "ops/kernels/exact/exact.hpp"
#include "ops/kernels/launch/items.hpp"

namespace strew::detail {
namespace {

/// Counts every term, and keeps those that it has room for.
struct ExtraList {
  ExtraTerm* terms;
  int64_t capacity;
  int64_t* count;

  STREW_INLINE void operator()(const ExtraTerm& term) const {
    if (const int64_t place = fetch_and_increment(count); place < capacity) terms[place] = term;
  }
};

template <class Real>
struct ReadCells : CellTerms<Real> {
  CellRows rows;
  SumPair* pairs;
  ExtraList extras;

  STREW_INLINE void operator()(int64_t element) const {
    const int64_t width = rows.columns.size();
    const int64_t cell = rows.cell_at(element / width, element % width);
    const double side = this->side_of(cell);
    PairMaker<ExtraList> maker{extras, element};
    this->add_cell_to(maker, cell, side);
    pairs[element] = maker.pair();
    if (const double bound = this->dropped_by(side); bound > 0)
      extras({element, bound, ExtraTerm::dropped});
  }
};

/// A cell's error bound is stored in its pool slot if it has one. To avoid racing with the claiming
/// of slots, bounds are added in a separate launch.
template <class Real>
struct AddToCells : CellTerms<Real> {
  CellRows rows;
  SumsToAdd sums;
  bool adds_bounds;

  STREW_INLINE void operator()(int64_t element) const {
    const int64_t width = rows.columns.size();
    const int64_t cell = rows.cell_at(element / width, element % width);
    const int64_t source = sums.list[element / width] * width + element % width;
    const int level = this->cells.resolution != 0 ? 1 : 0;
    if (!adds_bounds) {
      add(cell, level, sums.sign * sums.pairs[source].high);
      add(cell, level + 1, sums.sign * sums.pairs[source].low);
    }
    sums.for_each_extra(source, [&](const ExtraTerm& extra) STREW_LAMBDA {
      if (adds_bounds && extra.copies == ExtraTerm::dropped) add_bound(cell, extra.value);
      for (int64_t i = 0; !adds_bounds && i < extra.copies; ++i) add(cell, level, extra.value);
    });
  }

  STREW_NO_INLINE void add(int64_t cell, int level, double term) const {
    this->device_cells->template pass_down<Real>(cell, level, term);
  }

  STREW_INLINE void add_bound(int64_t cell, double bound) const {
    raise_flag(&this->device_cells->has_side);
    double* const side = this->cells.side() + cell;
    const double known = load_relaxed(side);
    fetch_and_add(known < 0 ? &this->slot_at(known).dropped : side, bound);
  }
};

template <class Real>
void read_as(Runtime& runtime, const CellTerms<Real>& cells, const CellRows& rows,
             UnroundedRows& sums) {
  constexpr int64_t usual_extras = 1024;
  for (int64_t capacity = usual_extras;;) {
    const Workspace::Scope scope(runtime.workspace);
    const ExtraList list{runtime.workspace.take<ExtraTerm>(capacity), capacity,
                         runtime.scratch_zero<int64_t>()};
    launch_items(runtime, "strew::read_cells", rows.count * rows.columns.size(),
                 ReadCells<Real>{cells, rows, sums.pairs, list});
    const int64_t count = runtime.fetch(list.count);
    if (std::exchange(capacity, count) < count) continue;
    sums.extras.resize(static_cast<std::size_t>(count));
    return runtime.copy(sums.extras.data(), Memory::host, list.terms, runtime.memory(),
                        count * bytes_of<ExtraTerm>);
  }
}

template <class Real>
void add_as(Runtime& runtime, const CellTerms<Real>& cells, const CellRows& rows, SumsToAdd sums) {
  const Workspace::Scope scope(runtime.workspace);
  auto* const extras = runtime.workspace.take<ExtraTerm>(sums.extra_count);
  runtime.copy(extras, runtime.memory(), sums.extras, Memory::host,
               sums.extra_count * bytes_of<ExtraTerm>);
  sums.extras = extras;
  for (int turn = 0; turn < (sums.extra_count > 0 ? 2 : 1); ++turn) {
    launch_items(runtime, "strew::add_to_cells", rows.count * rows.columns.size(),
                 AddToCells<Real>{cells, rows, sums, turn == 1});
  }
}

}  // namespace

void read_cells(Runtime& runtime, const SharedCells& cells, SharedCells* device_cells, DType dtype,
                const CellRows& rows, UnroundedRows& sums) {
  if (dtype == DType::float64) return read_as<double>(runtime, {cells, device_cells}, rows, sums);
  read_as<float>(runtime, {cells, device_cells}, rows, sums);
}

void add_to_cells(Runtime& runtime, const SharedCells& cells, SharedCells* device_cells,
                  DType dtype, const CellRows& rows, const SumsToAdd& sums) {
  if (dtype == DType::float64) return add_as<double>(runtime, {cells, device_cells}, rows, sums);
  add_as<float>(runtime, {cells, device_cells}, rows, sums);
}

}  // namespace strew::detail
