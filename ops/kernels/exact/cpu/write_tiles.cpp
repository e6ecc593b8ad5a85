#include <cmath>

#include "framework/policy/tasks.hpp"
#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/cpu/tiles.hpp"
#include "ops/kernels/launch/tasks.hpp"

namespace strew::detail {
namespace {

/// One thread's tile of one plane.
struct TilePart {
  const SumPair* pairs;
  int exponent;
  double high_scale;  ///< NaN if the scales are not normal doubles, which leaves every sum in doubt
  double low_scale;

  TilePart(const SumPair* tile, int plane)
      : pairs(tile),
        exponent(plane),
        high_scale(std::abs(plane) < 960 ? std::ldexp(1.0, plane) : NAN),
        low_scale(high_scale / (int64_t{1} << Plane::low_bits)) {}

  /// Never +0, so that `low` alone decides the sign of a zero.
  [[nodiscard]] STREW_INLINE double high(int64_t cell) const { return -(0 - pairs[cell].high); }
  [[nodiscard]] STREW_INLINE bool is_touched(int64_t cell) const {
    return bits_as<std::uint64_t>(pairs[cell].high) != FloatFormat<double>::sign;
  }
};

/// Finishes consecutive cells of a tile, with an array for each member of their sums.
template <class Real>
class CellBlock {
 public:
  static constexpr int64_t most_cells = 256;

  CellBlock(const ScatterProblem& problem, std::span<const TilePart> parts, Range cells)
      : problem_(problem), parts_(parts), first_(cells.first), count_(cells.size()) {}

  /// `elements` are the cells' own values, and become their results.
  void finish(Real* __restrict elements) {
    start(parts_.front());
    for (const TilePart& part : parts_.subspan(1)) add(part);
    const bool has_own = problem_.own == InitialValue::self;
    const double instead = problem_.own == InitialValue::zero ? 0.0 : -0.0;
    const bool clears = problem_.clears_empty;
    int64_t doubts = 0;
    for (int64_t i = 0; i < count_; ++i) {
      const Real old = elements[i];
      CompensatedSum sum = at(i);
      sum.add(has_own ? old : instead);
      const Real result = sum.rounded<Real>();
      const Real otherwise = clears ? 0 : old;
      const int64_t is_exact = sum.is_exact() ? touched_[i] : 0;
      elements[i] = is_exact != 0 ? result : otherwise;
      doubts += touched_[i] -= is_exact;
    }
    for (int64_t i = 0; doubts != 0 && i < count_; ++i) {
      if (touched_[i] != 0) elements[i] = settled(i, has_own ? elements[i] : instead);
    }
  }

 private:
  [[nodiscard]] STREW_INLINE CompensatedSum at(int64_t i) const {
    return {high_[i], low_[i], lost_[i]};
  }
  STREW_INLINE void keep(int64_t i, const CompensatedSum& sum) {
    high_[i] = sum.high;
    low_[i] = sum.low;
    lost_[i] = sum.lost;
  }

  void start(const TilePart part) {
    STREW_SIMD
    for (int64_t i = 0; i < count_; ++i) {
      double high = part.high(first_ + i) * part.high_scale;
      const double low = add_and_find_error(high, part.pairs[first_ + i].low * part.low_scale);
      keep(i, {high, low, 0});
      touched_[i] = part.is_touched(first_ + i) ? 1 : 0;
    }
  }

  void add(const TilePart part) {
    STREW_SIMD
    for (int64_t i = 0; i < count_; ++i) {
      CompensatedSum sum = at(i);
      sum.add(part.high(first_ + i) * part.high_scale);
      sum.add(part.pairs[first_ + i].low * part.low_scale);
      keep(i, sum);
      touched_[i] |= part.is_touched(first_ + i) ? 1 : 0;
    }
  }

  [[nodiscard]] Real settled(int64_t i, double own) const {
    CompensatedSum fast = at(i);
    fast.add(own);
    if (fast.is_certain<Real>()) return fast.rounded<Real>();
    LongSum<double> sum;
    sum.add(own);
    for (const TilePart& part : parts_) {
      sum.add(part.high(first_ + i), part.exponent);
      sum.add(part.pairs[first_ + i].low, part.exponent - Plane::low_bits);
    }
    return sum.rounded<Real>();
  }

  const ScatterProblem& problem_;
  std::span<const TilePart> parts_;
  int64_t first_;
  int64_t count_;
  double high_[most_cells];
  double low_[most_cells];
  double lost_[most_cells];
  int64_t touched_[most_cells];
};

/// Finishes rows of one slice that lie in one tile, from its row `first_row` on.
template <class Real>
void write_rows(const ScatterProblem& problem, std::span<const TilePart> parts, int64_t slice,
                Range keys, int64_t first_row) {
  const int64_t width = problem.columns.extent;
  const int64_t stride = problem.key_stride;
  const int64_t block = CellBlock<Real>::most_cells / width;
  Real* const table = static_cast<Real*>(problem.table) + problem.slices.locate(slice).table;
  for (int64_t done = 0; done < keys.size(); done += block) {
    const int64_t count = min(block, keys.size() - done);
    Real* const rows = table + (keys.first + done) * stride;
    Real packed[CellBlock<Real>::most_cells];
    const auto for_each_element = [&](const auto& copy) {
      for (int64_t row = 0; row < count; ++row) {
        for (int64_t c = 0; c < width; ++c) copy(packed[row * width + c], rows[row * stride + c]);
      }
    };
    if (parts.empty()) {
      for_each_element([](Real& /*own*/, Real& element) { element = 0; });
      continue;
    }
    CellBlock<Real> cells(problem, parts,
                          {(first_row + done) * width, (first_row + done + count) * width});
    if (stride == width) {
      cells.finish(rows);
    } else {
      for_each_element([](Real& own, const Real& element) { own = element; });
      cells.finish(packed);
      for_each_element([](const Real& own, Real& element) { element = own; });
    }
  }
}

}  // namespace

void write_tiles(const Runtime& runtime, const ScatterProblem& problem,
                 std::span<const TiledSums* const> sums) {
  const TileLayout layout = tile_layout(problem);
  std::vector<std::pair<const Plane*, TilePart>> planes;
  for (const TiledSums* const of_thread : sums) {
    for (const Plane* plane = of_thread->planes(); plane != nullptr; plane = plane->next)
      planes.emplace_back(plane, TilePart(nullptr, plane->exponent));
  }
  const auto write = problem.dtype == DType::float64 ? write_rows<double> : write_rows<float>;
  const char* const label = "strew::write_tiles";
  const int64_t grain =
      task_grain(runtime.device, layout.tiles(), layout.tile_bytes() * std::ssize(sums) + 1, label);
  launch(runtime, label, divide_up(layout.tiles(), grain), [&](int64_t task) {
    std::vector<TilePart> parts;
    const Range tiles = task_range(task, grain, layout.tiles());
    for (int64_t tile = tiles.first; tile < tiles.last; ++tile) {
      parts.clear();
      for (const auto& [plane, part] : planes) {
        if (plane->tiles[tile] != 0)
          parts.emplace_back(part).pairs =
              Plane::cell_at(plane->tiles[tile], tile * layout.tile_bytes());
      }
      if (parts.empty() && !problem.clears_empty) continue;
      const Range rows = task_range(tile, layout.tile_rows(), layout.rows);
      for_each_line(rows, problem.keys.extent, [&](int64_t slice, Range keys) {
        write(problem, parts, slice, keys, slice * problem.keys.extent + keys.first - rows.first);
      });
    }
  });
}

}  // namespace strew::detail
