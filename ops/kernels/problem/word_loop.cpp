#include "ops/kernels/problem/word_loop.hpp"

#include <algorithm>
#include <array>

#include "ops/core/text.hpp"

namespace strew::detail {

bool WordLoop::fits_32_bits() const {
  Offsets reach{.table = max(keys.extent - 1, 0) * std::abs(key_stride)};
  for (int d = 0; d < loop.rank; ++d) {
    const Offsets step = loop.dims[d].step;
    reach = reach + Offsets{std::abs(step.table), std::abs(step.dense), std::abs(step.index)} *
                        (loop.dims[d].extent - 1);
  }
  return std::max({loop.size(), reach.table, reach.dense, reach.index}) <= INT32_MAX;
}

std::string WordLoop::description() const {
  return text(word_bytes, "-byte word, ", fits_32_bits() ? 32 : 64, "-bit offsets");
}

WordLoop word_loop_of(const Problem& problem, int64_t word_bytes) {
  const int64_t elements = word_bytes / size_of(problem.dtype);
  std::array<Dim, max_rank + 1> rows{};
  std::copy_n(problem.slices.dims, problem.slices.rank, rows.begin());
  rows.back() = problem.list;
  // Loop in the dense operand's memory order, so that adjacent lanes touch adjacent addresses.
  std::sort(rows.begin(), rows.end(), [](const Dim& a, const Dim& b) {
    return std::abs(a.step.dense) > std::abs(b.step.dense);
  });

  WordLoop words{{}, problem.keys, problem.key_stride / elements, word_bytes};
  for (const Dim& dim : rows) {
    words.loop.push(
        {dim.extent, {dim.step.table / elements, dim.step.dense / elements, dim.step.index}});
  }
  words.loop.push({problem.columns.extent / elements, problem.columns.step});
  return words;
}

int64_t row_alignment(const Problem& problem, const StridedLoop& list, const void* table,
                      const void* dense) {
  int64_t offsets = problem.key_stride | problem.columns.extent;
  for (const StridedLoop* loop : {&problem.slices, &list}) {
    for (int d = 0; d < loop->rank; ++d) {
      offsets |= loop->dims[d].step.table | loop->dims[d].step.dense;
    }
  }
  const int64_t bits = offsets * size_of(problem.dtype) | reinterpret_cast<std::intptr_t>(table) |
                       reinterpret_cast<std::intptr_t>(dense);
  return bits & -bits;
}

}  // namespace strew::detail
