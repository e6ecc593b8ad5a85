#include "ops/kernels/compact/compact.hpp"

#include "ops/core/element.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/compact/team/compact_teams.hpp"
#include "ops/kernels/launch/items.hpp"
#include "ops/kernels/launch/scan.hpp"

namespace strew::detail {
namespace {

/// The first pass writes a bitmask of the nonzeros ("marks"), in words of this many bits.
constexpr int64_t marks_per_word = 64;

/// Calls visit(offsets of the first element, count, marks) for each word of a chunk.
template <class Visit>
STREW_INLINE void for_each_word(const CompactInput& input, int64_t chunk, const Visit& visit) {
  const int64_t per_line = divide_up(input.line.extent, marks_per_word);
  const int64_t words = input.lines.size() * per_line;
  for_each_line(task_range(chunk, divide_up(words, input.chunks), words), per_line,
                [&](int64_t line, Range part) STREW_LAMBDA {
                  const Offsets start = input.lines.locate(line);
                  for (int64_t word = part.first; word < part.last; ++word) {
                    const int64_t first = word * marks_per_word;
                    visit(start + input.line.step * first,
                          min(marks_per_word, input.line.extent - first),
                          input.words[line * per_line + word]);
                  }
                });
}

/// Marks and counts the nonzero elements of a chunk.
template <class U>
struct MarkChunk {
  CompactInput given;

  STREW_FUNCTION void operator()(int64_t chunk) const {
    const CompactInput input = given;  // stores cannot alias a local copy
    const NonzeroTest<U> test(input);
    const int64_t step = input.line.step.index;
    int64_t total = 0;
    for_each_word(input, chunk, [&](Offsets at, int64_t count, std::uint64_t& word) STREW_LAMBDA {
      const U* const values = static_cast<const U*>(input.data) + at.index;
      std::uint64_t marks = 0;
      if (step == 1 && count == marks_per_word) {
        std::uint8_t flags[marks_per_word];
        STREW_SIMD
        for (int i = 0; i < marks_per_word; ++i) flags[i] = test(values + i) ? 1 : 0;
        std::uint64_t eights[marks_per_word / 8];
        copy_bytes(eights, flags, sizeof flags);
        std::uint64_t any = 0;
        for (const std::uint64_t eight : eights) any |= eight;
        for (int i = 0; any != 0 && i < marks_per_word / 8; ++i)
          marks |= pack_flags(eights[i]) << 8 * i;
      } else {
        for (int64_t i = 0; i < count; ++i) marks |= std::uint64_t{test(values + i * step)} << i;
      }
      word = marks;
      total += __builtin_popcountll(marks);
    });
    input.counts[chunk] = total;
  }
};

/// Writes the offsets of a chunk's marked elements.
struct PlaceChunk {
  CompactInput given;
  Positions offsets;

  STREW_FUNCTION void operator()(int64_t chunk) const {
    const CompactInput input = given;
    const Positions out = offsets;
    int64_t slot = input.counts[chunk];
    for_each_word(input, chunk, [&](Offsets at, int64_t, std::uint64_t marks) STREW_LAMBDA {
      for (; marks != 0; marks &= marks - 1) {
        const int lowest = __builtin_popcountll(~marks & (marks - 1));  // nvcc has no ctz
        out.set(slot++, at.table + lowest * input.line.step.table);
      }
    });
  }
};

/// Returns the number of nonzeros, and sets `input.counts` to where each chunk's output starts.
int64_t count_chunks(Runtime& runtime, const ConstTensor& tensor, const Shape& weights,
                     CompactInput& input) {
  if (tensor.size() == 0) return 0;
  const int64_t parts = is_complex(tensor.dtype()) ? 2 : 1;
  input = {tensor.data(), parts - 1, is_real_float(part_type(tensor.dtype()))};
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    input.lines.push(
        {tensor.shape()[dim], {.table = weights[dim], .index = tensor.strides()[dim] * parts}});
  }
  input.line = input.lines.remove_innermost();
  if (runtime.device.is_gpu) return mark_by_teams(runtime, tensor.dtype(), input);
  input.chunks = scan_chunk_count(runtime.device, tensor.size(), size_of(tensor.dtype()));
  input.counts = runtime.workspace.take<int64_t>(input.chunks + 1);
  input.words = runtime.workspace.take<std::uint64_t>(input.lines.size() *
                                                      divide_up(input.line.extent, marks_per_word));
  with_unsigned(size_of(part_type(tensor.dtype())), [&](auto part) {
    launch(runtime, "strew::compact_count", input.chunks, MarkChunk<decltype(part)>{input});
  });
  return scan_counts(runtime, input.counts, input.chunks);
}

struct Unravel {
  Positions offsets;
  int64_t* to;
  int64_t row_step;
  int64_t column_step;
  int rank;
  int64_t extents[max_rank]{};

  STREW_FUNCTION void operator()(int64_t i) const {
    int64_t offset = offsets[i];
    for (int dim = rank - 1; dim > 0; --dim) {
      to[i * row_step + dim * column_step] = offset % extents[dim];
      offset /= extents[dim];
    }
    to[i * row_step] = offset;
  }
};

}  // namespace

int64_t count_nonzero(Runtime& runtime, const ConstTensor& tensor) {
  if (runtime.is_dry()) {
    runtime.assumed_max_count = true;
    return tensor.size();
  }
  CompactInput input;
  return count_chunks(runtime, tensor, tensor.strides(), input);
}

ConstTensor nonzero_offsets(Runtime& runtime, const ConstTensor& tensor, const Shape& weights) {
  if (runtime.is_dry()) return meta_tensor(DType::int64, {count_nonzero(runtime, tensor)});
  CompactInput input;
  const int64_t count = count_chunks(runtime, tensor, weights, input);
  int64_t highest = 0;
  for (int dim = 0; dim < tensor.rank(); ++dim) highest += (tensor.shape()[dim] - 1) * weights[dim];
  const auto offsets = Positions::take(runtime.workspace, count, Positions::needs_64_bits(highest));
  if (count > 0 && runtime.device.is_gpu) {
    place_by_teams(runtime, input, offsets);
  } else if (count > 0) {
    launch(runtime, "strew::compact_write", input.chunks, PlaceChunk{input, offsets});
  }
  return offsets.as_vector(runtime, count);
}

void write_coordinates(const Runtime& runtime, const Tensor& to, const ConstTensor& offsets,
                       const Shape& shape) {
  if (to.size() == 0) return;
  Unravel kernel{Positions::of(offsets), static_cast<int64_t*>(to.data()), to.strides()[0],
                 to.strides()[1], shape.rank()};
  std::copy(shape.begin(), shape.end(), kernel.extents);
  launch_items(runtime, "strew::unravel", offsets.size(), kernel);
}

}  // namespace strew::detail
