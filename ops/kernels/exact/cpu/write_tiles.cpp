#include "ops/kernels/exact/cpu/tile_sum.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

/// Finishes rows of one slice that lie in the tile, from its row `first_row` on.
template <class Real>
void write_rows(const ScatterProblem& problem, TileSum& sum, int64_t slice, Range keys,
                int64_t first_row) {
  const int64_t width = problem.columns.extent;
  const int64_t stride = problem.key_stride;
  const Range places{first_row * width, (first_row + keys.size()) * width};
  Real* const rows =
      static_cast<Real*>(problem.table) + problem.slices.locate(slice).table + keys.first * stride;
  if (stride == width) return sum.finish_cells(places, rows);
  Real packed[1 << TileLayout::most_cell_bits];
  const auto for_each_element = [&](const auto& copy) {
    for (int64_t row = 0; row < keys.size(); ++row) {
      for (int64_t c = 0; c < width; ++c) copy(packed[row * width + c], rows[row * stride + c]);
    }
  };
  for_each_element([](Real& own, const Real& element) { own = element; });
  sum.finish_cells(places, &packed[0]);
  for_each_element([](const Real& own, Real& element) { element = own; });
}

template <class Real>
void write_tile(const ScatterProblem& problem, const WrittenCells& written, TileSum& sum,
                Range rows) {
  const int64_t extent = problem.keys.extent;
  if (sum.is_dense() || problem.clears_empty) {
    return for_each_line(rows, written.period, [&](int64_t number, Range part) {
      if (part.first >= written.written) return;
      const int64_t start = number * written.period;
      const Range wanted{start + part.first, start + min(part.last, written.written)};
      for_each_line(wanted, extent, [&](int64_t slice, Range keys) {
        write_rows<Real>(problem, sum, slice, keys, slice * extent + keys.first - rows.first);
      });
    });
  }
  sum.for_each_logged_cell([&](int64_t place) {
    const int64_t row = rows.first + place / problem.columns.extent;
    if (!written.has(row)) return;
    Real* const slice =
        static_cast<Real*>(problem.table) + problem.slices.locate(row / extent).table;
    Real& element = slice[row % extent * problem.key_stride + place % problem.columns.extent];
    element = sum.finish_cell(place, element);
  });
}

}  // namespace

void write_tiles(const Runtime& runtime, const ScatterProblem& problem,
                 const PartialSums& partial) {
  const TileLayout layout = tile_layout(problem);
  const auto write = problem.dtype == DType::float64 ? write_tile<double> : write_tile<float>;
  const char* const label = "strew::write_tiles";
  const int64_t tile_bytes = layout.tile_cells() * TiledSums::pair_bytes;
  const int64_t grain =
      task_grain(runtime.device, layout.tiles(), tile_bytes * std::ssize(partial.tiled) + 1, label);
  launch(runtime, label, divide_up(layout.tiles(), grain), [&](int64_t task) {
    TileSum sum(problem, partial);
    const Range tiles = task_range(task, grain, layout.tiles());
    for (int64_t tile = tiles.first; tile < tiles.last; ++tile) {
      sum.collect(tile);
      write(problem, partial.written, sum, task_range(tile, layout.tile_rows(), layout.rows));
    }
  });
}

}  // namespace strew::detail
