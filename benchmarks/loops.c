/* What a simulation's author writes by hand: no index checks, and the width known when compiling.
   simulation.py defines T (element type), W (width), COLUMNS (1 for LayoutLeft) and CORNERS
   (of a cell if the index is a LayoutLeft array of cells by corners, else 1). */
#include <omp.h>
#include <string.h>

#define AT(row, rows, column) (COLUMNS ? (column) * (rows) + (row) : (long)(row) * W + (column))
#define FOR_EACH_INDEX                                 \
  for (long cell = 0; cell < count / CORNERS; ++cell) \
    for (long corner = 0, i = cell; corner < CORNERS; ++corner, i += count / CORNERS)
#define ARGUMENTS T *restrict table, long rows, const int *restrict index, long count, T *restrict values

void gather(ARGUMENTS) {
#pragma omp parallel for
  FOR_EACH_INDEX
    for (long c = 0; c < W; ++c) values[AT(i, count, c)] = table[AT(index[i], rows, c)];
}

void serial(ARGUMENTS) {
  FOR_EACH_INDEX
    for (long c = 0; c < W; ++c) table[AT(index[i], rows, c)] += values[AT(i, count, c)];
}

void atomics(ARGUMENTS) {
#pragma omp parallel for
  FOR_EACH_INDEX
    for (long c = 0; c < W; ++c) {
#pragma omp atomic
      table[AT(index[i], rows, c)] += values[AT(i, count, c)];
    }
}

/* As Kokkos' ScatterView: every thread but the first adds into a copy of its own. */
void copies(ARGUMENTS, T *restrict room) {
  const long size = rows * W;
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    T *mine = thread ? room + (thread - 1) * size : table;
    if (thread) memset(mine, 0, size * sizeof(T));
#pragma omp for schedule(static)
    FOR_EACH_INDEX
      for (long c = 0; c < W; ++c) mine[AT(index[i], rows, c)] += values[AT(i, count, c)];
    for (int other = 1; other < omp_get_num_threads(); ++other) {
#pragma omp for schedule(static)
      for (long j = 0; j < size; ++j) table[j] += room[(other - 1) * size + j];
    }
  }
}

/* With the transposed connectivity, made ahead of time. */
void transposed(ARGUMENTS, const int *restrict offsets, const int *restrict members) {
#pragma omp parallel for schedule(static, 256)
  for (long row = 0; row < rows; ++row) {
    T sum[W];
    for (long c = 0; c < W; ++c) sum[c] = table[AT(row, rows, c)];
    for (long k = offsets[row]; k < offsets[row + 1]; ++k)
      for (long c = 0; c < W; ++c) sum[c] += values[AT(members[k], count, c)];
    for (long c = 0; c < W; ++c) table[AT(row, rows, c)] = sum[c];
  }
}
