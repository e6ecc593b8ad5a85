#include "framework/io/array/transfer.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "ops/core/host_tensor.hpp"

namespace strew::detail {
namespace {

constexpr int64_t tile_bytes = int64_t{1} << 20;  ///< so that a tile stays in the cache
constexpr int64_t most_cells_per_tile = 256;

using AxisRuns = std::vector<AxisRun>;

/// The runs of one dimension that lie in one tile, and the range that they span.
struct TileSide {
  AxisRuns runs{};
  int64_t first = INT64_MAX;
  int64_t last = 0;
};

/// Copies elements out of a tile.
struct TileCopy {
  std::vector<const AxisRuns*> axes;
  Shape start;    ///< the coordinates of the tile's first element
  Shape strides;  ///< in bytes
  int64_t element_bytes;

  void operator()(std::byte* to, const std::byte* from, int dim = 0) const {
    if (axes.empty()) return copy_bytes(to, from, element_bytes);
    for (const AxisRun& run : *axes[static_cast<std::size_t>(dim)]) {
      const std::byte* const first = from + (run.from - start[dim]) * strides[dim];
      const int64_t step = run.from_step * strides[dim];
      if (dim + 1 == start.rank()) {
        copy_line(to + run.to, run.to_step, first, step, run.count, element_bytes);
        continue;
      }
      for (int64_t i = 0; i < run.count; ++i)
        (*this)(to + run.to + i * run.to_step, first + i * step, dim + 1);
    }
  }

  /// Where the tile starts in the destination, if it lies there whole and packed.
  [[nodiscard]] std::optional<int64_t> offset_if_packed() const {
    int64_t offset = 0;
    for (int dim = 0; dim < start.rank(); ++dim) {
      const AxisRuns& runs = *axes[static_cast<std::size_t>(dim)];
      const AxisRun& run = runs.front();
      if (runs.size() > 1 || (run.count > 1 && (run.from_step > 1 || run.to_step != strides[dim])))
        return std::nullopt;
      offset += run.to;
    }
    return offset;
  }
};

Shape byte_strides(const Shape& extents, int64_t element_bytes) {
  Shape strides = row_major_strides(extents);
  for (int dim = 0; dim < strides.rank(); ++dim) strides[dim] *= element_bytes;
  return strides;
}

/// Cuts runs at the multiples of `length`.
std::vector<TileSide> tile_sides(const AxisRuns& runs, int64_t length) {
  std::map<int64_t, TileSide> by_number;
  for (AxisRun rest : runs) {
    while (rest.count > 0) {
      AxisRun head = rest;
      head.count = min(rest.count, divide_up(length - rest.from % length, rest.from_step));
      TileSide& side = by_number[head.from / length];
      side.runs.push_back(head);
      side.first = min(side.first, head.from);
      side.last = max(side.last, head.last_from());
      rest.from += head.count * rest.from_step;
      rest.to += head.count * rest.to_step;
      rest.count -= head.count;
    }
  }
  std::vector<TileSide> sides;
  sides.reserve(by_number.size());
  for (auto& entry : by_number) sides.push_back(std::move(entry.second));
  return sides;
}

/// Merges cells into tiles, last dimension first, except where the selection skips most cells.
std::vector<std::vector<TileSide>> tiling(const ArrayTransfer& transfer, const Shape& cell) {
  int64_t room = std::clamp<int64_t>(tile_bytes / transfer.element_bytes / element_count(cell), 1,
                                     most_cells_per_tile);
  std::vector<std::vector<TileSide>> sides(transfer.axes.size());
  for (int dim = cell.rank() - 1; dim >= 0; --dim) {
    const AxisRuns& runs = transfer.axes[static_cast<std::size_t>(dim)];
    int64_t first = INT64_MAX;
    int64_t last = 0;
    int64_t wanted = 0;
    for (const AxisRun& run : runs) {
      first = min(first, run.from / cell[dim]);
      last = max(last, run.last_from() / cell[dim]);
      wanted += run.count;
    }
    const int64_t spanned = last - first + 1;
    const int64_t joined = 2 * wanted < spanned ? 1 : min(room, spanned);
    room /= joined;
    sides[static_cast<std::size_t>(dim)] = tile_sides(runs, joined * cell[dim]);
  }
  return sides;
}

}  // namespace

std::optional<AxisRun> through(const AxisRun& map, const AxisRun& run) {
  const bool map_is_coarser = map.from_step > run.from_step;
  const AxisRun& coarse = map_is_coarser ? map : run;
  const AxisRun& fine = map_is_coarser ? run : map;
  const int64_t last = min(map.last_from(), run.last_from());
  // The runs meet once in so many steps of the coarser one, or never.
  const int64_t period = fine.from_step / std::gcd(coarse.from_step, fine.from_step);
  int64_t at = coarse.from + round_up(max(fine.from - coarse.from, 0), coarse.from_step);
  for (int64_t tries = 0; tries < period && at <= last; ++tries, at += coarse.from_step) {
    if ((at - fine.from) % fine.from_step != 0) continue;
    const int64_t count = (last - at) / coarse.from_step / period + 1;
    const int64_t step = count > 1 ? coarse.from_step * period : 0;
    const auto to = [&](const AxisRun& of) {
      return of.to + (at - of.from) / of.from_step * of.to_step;
    };
    const auto to_step = [&](const AxisRun& of) { return step / of.from_step * of.to_step; };
    return AxisRun{to(map), max(to_step(map), 1), to(run), to_step(run), count};
  }
  return std::nullopt;
}

ArrayTransfer ArrayTransfer::of(const Box& box, int rank, const Tensor& to) {
  ArrayTransfer transfer{{}, to.element_bytes(), static_cast<std::byte*>(to.data())};
  for (int dim = 0; dim < rank; ++dim) {
    transfer.axes.push_back({{box.start[dim], box.step[dim], 0,
                              to.strides()[dim] * to.element_bytes(), box.count[dim]}});
  }
  for (int dim = rank; dim < box.count.rank(); ++dim) transfer.element_bytes *= box.count[dim];
  return transfer;
}

ArrayTransfer ArrayTransfer::of_tile(const Box& tile, int64_t element_bytes, std::byte* to) {
  ArrayTransfer transfer{{}, element_bytes, to};
  const Shape strides = byte_strides(tile.count, element_bytes);
  for (int dim = 0; dim < strides.rank(); ++dim)
    transfer.axes.push_back({{tile.start[dim], 1, 0, strides[dim], tile.count[dim]}});
  return transfer;
}

std::optional<ArrayTransfer> ArrayTransfer::within(const Shape& extents) const {
  if (element_count(extents) == 0) return std::nullopt;
  ArrayTransfer part{{}, element_bytes, base};
  for (const int64_t extent : extents) {
    AxisRuns kept;
    for (const AxisRun& run : axes[part.axes.size()]) {
      if (const auto inside = through({0, 1, 0, 1, extent}, run)) kept.push_back(*inside);
    }
    if (kept.empty()) return std::nullopt;
    part.axes.push_back(std::move(kept));
  }
  return part;
}

void ArrayTransfer::fill(const std::byte* element) const {
  const Shape zeros = filled_shape(static_cast<int>(axes.size()), 0);
  TileCopy broadcast{{}, zeros, zeros, element_bytes};
  for (const AxisRuns& runs : axes) broadcast.axes.push_back(&runs);
  broadcast(base, element);
}

Shape cell_of(const Shape& extents, int64_t element_bytes, int64_t bytes) {
  Shape cell = extents;
  int64_t room = max(bytes / element_bytes, 1);
  for (int dim = cell.rank() - 1; dim >= 0; --dim) {
    cell[dim] = std::clamp<int64_t>(extents[dim], 1, room);
    room /= cell[dim];
  }
  return cell;
}

void transfer_in_tiles(const ArrayTransfer& transfer, const Shape& cell,
                       const std::function<void(const Box&, std::byte*)>& read) {
  const auto sides = tiling(transfer, cell);
  Shape grid;
  for (const auto& along : sides) grid.push_back(std::ssize(along));
  std::vector<std::byte> buffer;
  for (int64_t number = 0; number < element_count(grid); ++number) {
    Box tile{{}, filled_shape(grid.rank(), 1), {}};
    std::vector<const AxisRuns*> axes;
    for (const int64_t along : coordinates(grid, number)) {
      const TileSide& side = sides[axes.size()][static_cast<std::size_t>(along)];
      tile.start.push_back(side.first);
      tile.count.push_back(side.last - side.first + 1);
      axes.push_back(&side.runs);
    }
    const TileCopy copy{std::move(axes), tile.start,
                        byte_strides(tile.count, transfer.element_bytes), transfer.element_bytes};
    if (const auto offset = copy.offset_if_packed()) {
      read(tile, transfer.base + *offset);
      continue;
    }
    buffer.resize(static_cast<std::size_t>(element_count(tile.count) * transfer.element_bytes));
    read(tile, buffer.data());
    copy(transfer.base, buffer.data());
  }
}

}  // namespace strew::detail
