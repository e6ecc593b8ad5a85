#pragma once

// Narrow matrix products, by Kokkos Kernels' gemm on small tiles. Their sizes are constants, so
// that a tile stays in vector registers; one gemm over whole matrices is many times slower.

#include <KokkosBatched_Gemm_Decl.hpp>

#include <strew/app.hpp>

namespace gcn {

/// A strided, non-owning view of part of a matrix.
struct MatrixView {
  float* first;
  int rows;
  int columns;
  int row_step;
  int column_step = 1;

  KOKKOS_FUNCTION static MatrixView of(const strew::app::Matrix<float>& matrix) {
    return {matrix.data(), matrix.extent_int(0), matrix.extent_int(1), matrix.extent_int(1)};
  }

  /// At most `count` rows, from `row` on.
  [[nodiscard]] KOKKOS_FUNCTION MatrixView band(int row, int count) const {
    return {first + std::int64_t{row} * row_step, rows - row < count ? rows - row : count, columns,
            row_step, column_step};
  }

  [[nodiscard]] KOKKOS_FUNCTION MatrixView transposed() const {
    return {first, columns, rows, column_step, row_step};
  }

  [[nodiscard]] KOKKOS_FUNCTION auto view() const {
    const auto size = [](int number) { return static_cast<std::size_t>(number); };
    using Layout = Kokkos::LayoutStride;
    return Kokkos::View<float**, Layout, strew::ExecutionSpace, Kokkos::MemoryUnmanaged>(
        first, Layout(size(rows), size(row_step), size(columns), size(column_step)));
  }
};

inline constexpr int tile_rows = 4;

/// Fills the columns from `column` on, in tiles `Columns` wide, and the rest with narrower ones.
template <int Rows, int Columns>
KOKKOS_INLINE_FUNCTION void multiply_tiles(const MatrixView& out, const MatrixView& a,
                                           const MatrixView& b, int column) {
  using AsIs = KokkosBatched::Trans::NoTranspose;
  using Gemm = KokkosBatched::SerialGemm<AsIs, AsIs, KokkosBatched::Algo::Gemm::Unblocked>;
  for (; column + Columns <= out.columns; column += Columns) {
    float tile[Rows][Columns];
    Gemm::invoke(1.0F, MatrixView{a.first, Rows, a.columns, a.row_step, a.column_step}.view(),
                 MatrixView{b.first + column, b.rows, Columns, b.row_step}.view(), 0.0F,
                 MatrixView{tile[0], Rows, Columns, Columns}.view());
    for (int i = 0; i < Rows; ++i) {
      for (int j = 0; j < Columns; ++j) out.first[i * out.row_step + column + j] = tile[i][j];
    }
  }
  if constexpr (Columns > 1) multiply_tiles<Rows, Columns / 4>(out, a, b, column);
}

/// `tile_rows` rows of out = a b, from `row` on. Only `a` may be transposed.
KOKKOS_INLINE_FUNCTION void multiply_band(const MatrixView& out, const MatrixView& a,
                                          const MatrixView& b, int row) {
  if (out.rows - row >= tile_rows)
    return multiply_tiles<tile_rows, 16>(out.band(row, tile_rows), a.band(row, tile_rows), b, 0);
  for (; row < out.rows; ++row) multiply_tiles<1, 16>(out.band(row, 1), a.band(row, 1), b, 0);
}

}  // namespace gcn
