// Checking and combining indices on a CPU, a block of keys at a time with vector instructions.

#include <algorithm>

#include "ops/kernels/launch/items.hpp"
#include "ops/kernels/problem/key_list.hpp"
#include "ops/kernels/resolve/resolve.hpp"

namespace strew::detail {
namespace {

struct SumKeys {
  KeySum sum;
  Positions keys;

  /// The dimension along which blocks of keys are read. That is the last but one if the last is
  /// short, as are the corners in a LayoutLeft array of cells.
  int inner = sum.rank > 1 && sum.extents[sum.rank - 1] <
                                  min(threshold::short_list, sum.extents[sum.rank - 2])
                  ? sum.rank - 2
                  : sum.rank - 1;
  int64_t across = inner < sum.rank - 1 ? sum.extents[sum.rank - 1] : 1;  ///< the short extent
  /// Whether the keys are just one index operand in another order, as for a LayoutLeft array of
  /// cells by corners.
  bool only_reorders = sum.terms == 1 && sum.term[0].digits.size() == 1 &&
                       sum.digit[0].weight == 1 && sum.origin == 0 &&
                       sum.term[0].reader.extent <= INT32_MAX && !keys.is_64_bit &&
                       std::ranges::all_of(sum.weights, [](int64_t weight) { return weight == 0; });

  STREW_FUNCTION void operator()(Range points) const {
    for_each_line({divide_up(points.first, across), divide_up(points.last, across)},
                  sum.extents[inner], [&](int64_t line, Range part) { sum_line(line, part); });
  }

  STREW_INLINE void sum_line(int64_t line, Range part) const {
    int64_t origin = sum.origin;
    int64_t offsets[max_rank]{};
    int64_t rest = line;
    for (int dim = inner - 1; dim >= 0; --dim) {
      const int64_t coordinate = rest % sum.extents[dim];
      rest /= sum.extents[dim];
      origin += coordinate * sum.weights[dim];
      for (int t = 0; t < sum.terms; ++t) offsets[t] += coordinate * sum.term[t].strides[dim];
    }
    for (int64_t first = part.first; first < part.last; first += threshold::key_block) {
      const int64_t count = min(threshold::key_block, part.last - first);
      for (int64_t column = 0; column < across; ++column) {
        const int64_t start = (line * sum.extents[inner] + first) * across + column;
        if (only_reorders) {
          const int64_t* const strides = sum.term[0].strides;
          const int64_t offset = offsets[0] + column * strides[sum.rank - 1];
          copy_keys({sum.term[0].reader, offset, strides[inner]}, {first, first + count}, start);
          continue;
        }
        int64_t sums[threshold::key_block];
        const int64_t weight = sum.weights[inner];
        const int64_t base = origin + column * sum.weights[sum.rank - 1];
        for (int64_t i = 0; i < count; ++i) sums[i] = base + (first + i) * weight;
        bool has_skipped = false;
        for (int t = 0; t < sum.terms; ++t) {
          const int64_t* const strides = sum.term[t].strides;
          const int64_t offset =
              offsets[t] + first * strides[inner] + column * strides[sum.rank - 1];
          add_term(sum.term[t], offset, strides[inner], count, sums, has_skipped);
        }
        const Positions out = keys;
        const int64_t step = across;
        for (int64_t i = 0; i < count; ++i) out.set(start + i * step, sums[i]);
      }
    }
  }

  STREW_INLINE void copy_keys(const KeyList& column, Range part, int64_t start) const {
    NarrowKey buffer[threshold::key_block];
    const NarrowKey* const from = column.read(part, buffer).keys;
    NarrowKey* const to = static_cast<NarrowKey*>(keys.data) + start;
    const int64_t step = across;
    const ReadAhead more = column.read_ahead_from(part.first);
    for_each_reading_ahead(part.size(), more, more, [=](int64_t i) STREW_LAMBDA {
      to[i * step] = std::max<NarrowKey>(from[i], skipped_key);
    });
  }

  /// A negative sum marks a skipped index. A valid partial sum is never negative, because `origin`
  /// is large enough to offset all negative weights.
  STREW_INLINE void add_term(const KeyTerm& term, int64_t offset, int64_t step, int64_t count,
                             int64_t* sums, bool& has_skipped) const {
    int64_t buffer[threshold::key_block];
    const KeyBlock block = term.reader.read(offset, step, count, buffer);
    const int64_t weight = sum.digit[term.digits.first].weight;
    has_skipped |= block.has_skipped;
    if (has_skipped || term.digits.size() > 1) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t key = block.keys[i];
        sums[i] = sums[i] < 0 || key < 0 ? skipped_key : sums[i] + sum.weighted(term, key);
      }
    } else {
      STREW_SIMD
      for (int64_t i = 0; i < count; ++i) sums[i] += block.keys[i] * weight;
    }
  }
};

template <class Key>
struct FindBadIndex {
  KeyReader reader;
  StridedLoop lines;
  Dim line;
  int64_t* from_first_bad;  // the number of indices from the first bad one to the end

  STREW_FUNCTION void operator()(Range positions) const {
    for_each_line(positions, line.extent, [&](int64_t number, Range range) {
      const KeyList keys{reader, lines.locate(number).index, line.step.index, line.extent};
      keys.for_each_block_in_streams(range, [&](Range part) {
        Key buffer[threshold::key_block];
        const KeyBlockOf<Key> block = keys.read(part, buffer);
        for (int64_t i = 0; block.has_skipped && i < part.size(); ++i) {
          if (block.keys[i] == bad_key)
            return update_maximum(from_first_bad,
                                  (lines.size() - number) * line.extent - part.first - i);
        }
      });
    });
  }
};

}  // namespace

void resolve_by_tasks(const Runtime& runtime, const KeySum& sum, const Positions& keys) {
  launch_items(runtime, "strew::resolve", sum.points(), SumKeys{sum, keys});
}

void find_bad_index_by_tasks(const Runtime& runtime, const KeyReader& reader, StridedLoop loop,
                             int64_t* from_first_bad) {
  const int64_t total = loop.size();
  const Dim line = loop.remove_innermost();
  const auto search = [&](auto key) {
    launch_items(runtime, "strew::validate", total,
                 FindBadIndex<decltype(key)>{reader, loop, line, from_first_bad});
  };
  if (reader.extent <= INT32_MAX && size_of(reader.dtype) < 8) return search(NarrowKey{});
  search(int64_t{});
}

}  // namespace strew::detail
