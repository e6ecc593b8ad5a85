#include <new>

#include "ops/kernels/exact/cpu/tiles.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/problem/periodic_rows.hpp"

namespace strew::detail {
namespace {

struct RealSource {
  ScatterProblem problem;  ///< with real rows
  PeriodicRows rows;       ///< counts in the original elements, which have `parts` reals each
  int64_t parts;
};

template <class Real>
void add_slice(const RealSource& source, int64_t slice, Range positions, TiledSums& sums,
               const int* is_abandoned) {
  const ScatterProblem& problem = source.problem;
  const Offsets at = problem.slices.locate(slice);
  const KeyList keys = problem.keys_of(at);
  const int64_t width = problem.columns.extent;
  const int64_t step = problem.list.step.dense;
  const int64_t block = min(TiledSums::most_rows, TiledSums::most_values / width / 8 * 8);
  NarrowKey key_buffer[TiledSums::most_rows];
  Real value_buffer[TiledSums::most_values];
  for (int64_t first = positions.first; first < positions.last; first += block) {
    if (load_relaxed(is_abandoned) != 0) return;
    int64_t count = min(block, positions.last - first);
    auto [rows, has_skipped] = keys.read({first, first + count}, key_buffer);
    const Real* values = static_cast<const Real*>(problem.dense) + at.dense;
    const auto pack = [&, keys_read = rows](const auto& row_at) {
      int64_t kept = 0;
      for (int64_t i = 0; i < count; ++i) {
        const Real* const row = row_at(i);
        value_buffer[kept * width] = row[0];
        for (int64_t c = 1; c < width; ++c) value_buffer[kept * width + c] = row[c];
        key_buffer[kept] = keys_read[i];
        kept += keys_read[i] >= 0 ? 1 : 0;
      }
      values = value_buffer;
      count = kept;
      return key_buffer;
    };
    ReadAhead later = keys.read_ahead_from(first);
    if (source.rows.are_evenly_spaced()) {
      values += first * step;
      later = ReadAhead::of(values, step * bytes_of<Real>, block + threshold::prefetch_rows);
      if (has_skipped || step != width) rows = pack([=](int64_t i) { return values + i * step; });
    } else {
      const int64_t parts = source.parts;
      values += source.rows.origin_of(first) * parts;
      rows = pack([=, offsets = source.rows.offsets_from(first)](int64_t i) {
        const Real* const row = values + offsets[i] * parts;
        ReadAhead::of(row, 1, threshold::stream_ahead_bytes).fetch(0);
        return row;
      });
    }
    sums.add_rows(slice * problem.keys.extent, rows, values, count, later);
  }
}

}  // namespace

TileLayout tile_layout(const ScatterProblem& problem) {
  return {problem.slices.size() * problem.keys.extent, problem.columns.extent};
}

std::vector<TiledSums> add_to_tiles(Runtime& runtime, const ScatterProblem& given,
                                    const StridedLoop& list, int64_t workers, int64_t most_sums) {
  const RealSource source{
      with_real_rows(given), {runtime.workspace, list}, is_complex(given.dtype) ? 2 : 1};
  const ScatterProblem& problem = source.problem;
  const TileLayout layout = tile_layout(problem);
  const int64_t tile_bytes = TiledSums::cell_bytes << layout.cell_bits;
  // Two extra tiles per worker, for the partly used ones at both ends of its rows.
  const int64_t share =
      round_up(min(source.parts * most_sums * TiledSums::pair_bytes / workers + 2 * tile_bytes,
                   layout.tiles() * tile_bytes),
               cache_line);
  auto* const memory = runtime.workspace.take<std::byte>(workers * share);
  std::vector<TiledSums> sums;
  for (int64_t worker = 0; worker < workers; ++worker)
    sums.emplace_back(layout, memory + worker * share, share);

  const int64_t items = problem.slices.size() * problem.list.extent;
  const auto add = problem.dtype == DType::float64 ? add_slice<double> : add_slice<float>;
  int is_abandoned = 0;
  launch(runtime, "strew::add_to_tiles", workers, [&](int64_t worker) {
    TiledSums& own = sums[static_cast<std::size_t>(worker)];
    try {
      for_each_line(task_range(worker, divide_up(items, workers), items), problem.list.extent,
                    [&](int64_t slice, Range positions) {
                      add(source, slice, positions, own, &is_abandoned);
                    });
      own.flush();
    } catch (const std::bad_alloc&) {
      raise_flag(&is_abandoned);
    }
  });
  if (is_abandoned != 0) sums.clear();
  return sums;
}

}  // namespace strew::detail
