#include "ops/kernels/problem/short_lists.hpp"

namespace strew::detail {
namespace {

/// A batch's offsets are sums of three terms, each of which stays below this.
constexpr int64_t most_elements = INT32_MAX / 3;

int64_t longer_step(const Dim& dim) {
  return max(std::abs(dim.step.table), std::abs(dim.step.dense));
}

/// Fills the other lines with the first, plus `step` for each line. It doubles what it has, so that
/// its loops are long enough for vectors.
void repeat_first_line(std::int32_t* values, int64_t length, int64_t lines, int64_t step) {
  for (int64_t done = 1; done < lines; done *= 2) {
    const auto added = static_cast<std::int32_t>(done * step);
    const int64_t count = min(done, lines - done) * length;
    STREW_SIMD
    for (int64_t i = 0; i < count; ++i) values[done * length + i] = values[i] + added;
  }
}

}  // namespace

bool has_short_lists(const Problem& problem) {
  return problem.list.extent <= threshold::short_list && problem.slices.rank > 0 &&
         problem.keys.extent <= INT32_MAX &&
         problem.keys.extent * std::abs(problem.key_stride) <= most_elements &&
         problem.list.extent * longer_step(problem.list) <= most_elements;
}

ShortListReader::ShortListReader(const Problem& problem, Range slices)
    : problem_(problem),
      slices_(slices),
      line_(problem.slices.innermost()),
      lines_per_batch_(min(min(threshold::key_block / problem.list.extent, slices.size()),
                           1 + most_elements / max(longer_step(line_), 1))) {
  const auto spread = [&](std::int32_t* offsets, int64_t Offsets::*operand) {
    for (int64_t i = 0; i < problem.list.extent; ++i)
      offsets[i] = static_cast<std::int32_t>(problem.list.step.*operand * i);
    repeat_first_line(offsets, problem.list.extent, lines_per_batch_, line_.step.*operand);
  };
  spread(unindexed_, &Offsets::table);
  spread(dense_, &Offsets::dense);
}

ShortListBatch ShortListReader::next() {
  if (slices_.size() == 0) return {};
  const bool starts_line = left_in_line_ == 0;
  if (starts_line) {
    origin_ = problem_.slices.locate(slices_.first);
    left_in_line_ = min(line_.extent - slices_.first % line_.extent, slices_.size());
  }
  const int64_t lines = min(lines_per_batch_, left_in_line_);
  // Slices that share their indices share their offsets too.
  if (starts_line || line_.step.index != 0) read_offsets(origin_.index, lines);

  const Dim& list = problem_.list;
  const ShortListBatch batch{
      origin_,
      table_,
      dense_,
      lines * list.extent,
      (list.extent == 1 || list.step.dense == 1) && line_.step.dense == list.extent,
      has_skipped_,
      problem_.keys.read_ahead_from(origin_.index, line_.step.index != 0 ? 1 : 0,
                                    2 * threshold::key_block)};
  origin_ = origin_ + line_.step * lines;
  slices_.first += lines;
  left_in_line_ -= lines;
  return batch;
}

void ShortListReader::read_offsets(int64_t first_index, int64_t lines) {
  const int64_t length = problem_.list.extent;
  const int64_t count = lines * length;
  const int64_t step = length == 1 ? line_.step.index : problem_.list.step.index;
  NarrowKey buffer[threshold::key_block];
  KeyBlockOf<NarrowKey> block{buffer, false};
  if (line_.step.index == length * step) {
    block = problem_.keys.read<true>(first_index, step, count, buffer);
  } else {
    const int64_t distinct = line_.step.index == 0 ? 1 : lines;
    for (int64_t line = 0, at = 0; line < distinct; ++line) {
      for (int64_t i = 0; i < length; ++i, ++at) {
        buffer[at] = static_cast<NarrowKey>(
            problem_.keys.key(first_index + line * line_.step.index + i * step));
        block.has_skipped |= buffer[at] < 0;
      }
    }
    if (distinct < lines) repeat_first_line(buffer, length, lines, 0);
  }
  has_skipped_ = block.has_skipped;
  const auto stride = static_cast<std::int32_t>(problem_.key_stride);
  STREW_SIMD
  for (int64_t i = 0; i < count; ++i)
    table_[i] =
        block.keys[i] < 0 ? ShortListBatch::skipped : unindexed_[i] + block.keys[i] * stride;
}

}  // namespace strew::detail
