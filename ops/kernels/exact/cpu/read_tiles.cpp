#include <mutex>
#include <numeric>

#include "ops/kernels/exact/cpu/tile_sum.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

/// Collects elements as long as their cells are consecutive, and then reads them together.
class CellRunReader {
 public:
  CellRunReader(const ScatterProblem& problem, const PartialSums& partial, SumPair* pairs)
      : layout_(tile_layout(problem)), sum_(problem, partial), pairs_(pairs) {}

  STREW_INLINE void push(int64_t element, int64_t cell) {
    if (cell != cells_.last || cell == limit_) start_run(cell);
    elements_[cells_.size()] = element;
    ++cells_.last;
  }

  /// For elements whose cells are consecutive, starting at `cell`.
  void push_all(Range elements, int64_t cell) {
    for (int64_t element = elements.first; element < elements.last;) {
      start_run(cell + element - elements.first);
      cells_.last = min(limit_, cell + elements.size());
      std::iota(elements_, elements_ + cells_.size(), element);
      element += cells_.size();
    }
  }

  void read_run() {
    if (cells_.size() == 0) return;
    const int64_t place = layout_.place_in_tile(cells_.first);
    sum_.read_cells({place, place + cells_.size()}, elements_, pairs_, extras);
  }

  std::vector<ExtraTerm> extras;

 private:
  void start_run(int64_t cell) {
    read_run();
    if (const int64_t tile = layout_.tile_of(cell); tile != tile_) sum_.collect(tile_ = tile);
    cells_ = {cell, cell};
    limit_ = min(cell + TileSum::block_cells, (tile_ + 1) * layout_.tile_cells());
  }

  TileLayout layout_;
  TileSum sum_;
  SumPair* pairs_;
  int64_t tile_ = -1;
  Range cells_{};
  int64_t limit_ = 0;
  int64_t elements_[TileSum::block_cells];
};

}  // namespace

void read_tiles(const Runtime& runtime, const ScatterProblem& problem, const PartialSums& partial,
                const CellRows& rows, UnroundedRows& sums) {
  const char* const label = "strew::read_tiles";
  const int64_t width = rows.columns.size();
  const int64_t count = rows.count * width;
  const int64_t grain = task_grain(runtime.device, count,
                                   TiledSums::pair_bytes * (std::ssize(partial.tiled) + 1), label);
  std::mutex mutex;
  bool is_out_of_memory = false;
  launch(runtime, label, divide_up(count, grain), [&](int64_t task) {
    try {
      CellRunReader reader(problem, partial, sums.pairs);
      const Range elements = task_range(task, grain, count);
      if (rows.are_consecutive()) {
        reader.push_all(elements, rows.cell_at(0, 0) + elements.first);
      } else {
        rows.for_each_cell(elements, [&](int64_t row, int64_t column, int64_t cell)
                                         STREW_LAMBDA { reader.push(row * width + column, cell); });
      }
      reader.read_run();
      if (reader.extras.empty()) return;
      const std::lock_guard lock(mutex);
      sums.extras.insert(sums.extras.end(), reader.extras.begin(), reader.extras.end());
    } catch (const std::bad_alloc&) {
      const std::lock_guard lock(mutex);
      is_out_of_memory = true;
    }
  });
  if (is_out_of_memory) throw std::bad_alloc();
}

}  // namespace strew::detail
