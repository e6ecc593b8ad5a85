#pragma once

// Exact sums of float32 and float64 on a CPU, with tiles for each thread (tiled_sums.hpp).

#include <vector>

#include "ops/core/runtime.hpp"
#include "ops/kernels/exact/cpu/counted_sums.hpp"
#include "ops/kernels/exact/unrounded.hpp"
#include "ops/kernels/problem/problem.hpp"

namespace strew::detail {

/// For a problem `with_real_rows`. Row k of slice s is row `s * extent + k` of the tiles.
TileLayout tile_layout(const ScatterProblem& problem);

/// The strategy `chunked` in exact order: each worker adds a chunk of the source to tiles of its
/// own, in the workspace. Returns nothing if they would need more than `most_sums` of the problem's
/// elements in all. `list` maps a position to its row of the source.
std::vector<TiledSums> add_to_tiles(Runtime& runtime, const ScatterProblem& given,
                                    const StridedLoop& list, int64_t workers, int64_t most_sums);

/// All that the threads hold for one table, flushed.
struct PartialSums {
  std::vector<const TiledSums*> tiled{};

  // The rest is only for an Accumulator, which also leaves an element unchanged if its items sum to
  // zero.
  bool is_accumulator = false;
  const LongTiles* overflow = nullptr;
  std::vector<CountWindow> windows{};
  double resolution = 0;
  WrittenCells written{};
};

/// Sets each element of the table that the sums have touched to the exact sum of its list.
void write_tiles(const Runtime& runtime, const ScatterProblem& problem, const PartialSums& partial);

/// Reads an Accumulator's cells without rounding, and leaves the extras in any order.
void read_tiles(const Runtime& runtime, const ScatterProblem& problem, const PartialSums& partial,
                const CellRows& rows, UnroundedRows& sums);

}  // namespace strew::detail
