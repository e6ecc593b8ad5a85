#include "ops/kernels/resolve.hpp"

#include "ops/kernels/divider.hpp"
#include "ops/kernels/items.hpp"
#include "ops/kernels/key_list.hpp"

namespace strew::detail {
namespace {

/// What a key that is no gap adds to a sum.
STREW_INLINE int64_t weighted(const KeySum& sum, const KeyTerm& term, int64_t key) {
  int64_t total = 0;
  for (int64_t d = term.digits.last - 1; d > term.digits.first; --d) {
    total += key % sum.digit[d].extent * sum.digit[d].weight;
    key /= sum.digit[d].extent;
  }
  return total + key * sum.digit[term.digits.first].weight;
}

/// For a CPU: a task sums blocks of keys with vector instructions.
struct SumKeys {
  KeySum sum;
  Positions keys;

  KOKKOS_FUNCTION void operator()(Range points) const {
    for_each_line(points, sum.extents[sum.rank - 1],
                  [&](int64_t line, Range part) { sum_line(line, part); });
  }

  STREW_INLINE void sum_line(int64_t line, Range part) const {
    const int inner = sum.rank - 1;
    int64_t origin = sum.origin;
    int64_t offsets[max_rank]{};
    int64_t rest = line;
    for (int dim = inner - 1; dim >= 0; --dim) {
      const int64_t place = rest % sum.extents[dim];
      rest /= sum.extents[dim];
      origin += place * sum.weights[dim];
      for (int t = 0; t < sum.terms; ++t) offsets[t] += place * sum.term[t].strides[dim];
    }
    for (int64_t first = part.first; first < part.last; first += threshold::key_block) {
      const int64_t count = lesser(threshold::key_block, part.last - first);
      int64_t sums[threshold::key_block];
      const int64_t weight = sum.weights[inner];
      for (int64_t i = 0; i < count; ++i) sums[i] = origin + (first + i) * weight;
      bool has_gaps = false;
      for (int t = 0; t < sum.terms; ++t) {
        const int64_t step = sum.term[t].strides[inner];
        const int64_t offset = offsets[t] + first * step;

        add_term(sum.term[t], offset, step, count, sums, has_gaps);
      }
      const Positions out = keys;
      const int64_t start = line * sum.extents[inner] + first;
      for (int64_t i = 0; i < count; ++i) out.set(start + i, sums[i]);
    }
  }

  /// A partial sum is never negative, because the origin covers all negative weights.
  STREW_INLINE void add_term(const KeyTerm& term, int64_t offset, int64_t step, int64_t count,
                             int64_t* sums, bool& has_gaps) const {
    int64_t buffer[threshold::key_block];
    const KeyBlock block = term.reader.read(offset, step, count, buffer);
    const int64_t weight = sum.digit[term.digits.first].weight;
    has_gaps |= block.has_gaps;
    if (has_gaps || term.digits.size() > 1) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t key = block.keys[i];
        sums[i] = sums[i] < 0 || key < 0 ? skipped_key : sums[i] + weighted(sum, term, key);
      }
    } else {
      STREW_SIMD
      for (int64_t i = 0; i < count; ++i) sums[i] += block.keys[i] * weight;
    }
  }
};

/// For a GPU: a lane sums one key, with no buffer.
struct SumOneKey {
  KeySum sum;
  Positions keys;
  Divider<int64_t> extents[max_rank]{};

  STREW_INLINE void operator()(int64_t point) const {
    int64_t total = sum.origin + offset_of(point, sum.weights);
    for (int t = 0; t < sum.terms; ++t) {
      const int64_t key = sum.term[t].reader.key(offset_of(point, sum.term[t].strides));
      total = total < 0 || key < 0 ? skipped_key : total + weighted(sum, sum.term[t], key);
    }
    keys.set(point, total);
  }

  [[nodiscard]] STREW_INLINE int64_t offset_of(int64_t point, const int64_t* strides) const {
    int64_t offset = 0;
    for (int dim = sum.rank - 1; dim > 0; --dim) {
      const auto parts = extents[dim].divide(point);
      offset += parts.rest * strides[dim];
      point = parts.quotient;
    }
    return offset + point * strides[0];
  }
};

struct CheckOneIndex {
  KeyReader reader;
  Walk walk;
  int64_t* from_first_bad;

  STREW_INLINE void operator()(int64_t position) const {
    if (reader.key(walk.locate(position).index) == bad_key && from_first_bad != nullptr) {
      Kokkos::atomic_fetch_max(from_first_bad, walk.size() - position);
    }
  }
};

struct FindBadIndex {
  KeyReader reader;
  Walk lines;
  Dim line;
  int64_t* from_first_bad;  // how many indices there are from it on

  KOKKOS_FUNCTION void operator()(Range positions) const {
    bool found = false;
    for_each_line(positions, line.extent,
                  [&](int64_t number, Range part) { found = found || search(number, part); });
  }

  [[nodiscard]] STREW_INLINE bool search(int64_t number, Range range) const {
    const KeyList keys{reader, lines.locate(number).index, line.step.index, line.extent};
    bool found = false;
    keys.for_each_block(range, [&](Range part, const KeyBlock& block) {
      for (int64_t i = 0; block.has_gaps && !found && i < part.size(); ++i) {
        found = block.keys[i] == bad_key;
        if (found)
          Kokkos::atomic_fetch_max(from_first_bad,
                                   (lines.size() - number) * line.extent - part.first - i);
      }
      return !found;
    });
    return found;
  }
};

struct LocatePositions {
  Walk walk;
  Positions positions;
  Positions offsets;

  KOKKOS_FUNCTION void operator()(int64_t i) const {
    offsets.set(i, walk.locate(positions[i]).dense);
  }
};

}  // namespace

void resolve(const Runtime& runtime, const KeySum& sum, const Positions& keys) {
  int64_t total = 1;
  for (int dim = 0; dim < sum.rank; ++dim) total *= sum.extents[dim];
  if (total == 0) return;
  if constexpr (!on_gpu) {
    if (!runtime.device.is_gpu)
      return launch_items(runtime, "strew::resolve", total, SumKeys{sum, keys});
  }
  SumOneKey kernel{sum, keys};
  for (int dim = 0; dim < sum.rank; ++dim) kernel.extents[dim] = Divider<int64_t>(sum.extents[dim]);
  launch_elements(runtime, KernelFamily::map, "strew::resolve", total, kernel);
}

void flag_bad_index(const Runtime& runtime, const KeyReader& reader, const Walk& walk) {
  launch_elements(runtime, KernelFamily::map, "strew::validate", walk.size(),
                  CheckOneIndex{reader, walk, nullptr});
}

std::optional<int64_t> find_bad_index(Runtime& runtime, const KeyReader& reader, Walk walk) {
  const int64_t total = walk.size();
  if (total == 0) return std::nullopt;
  auto* const from_first_bad = runtime.scratch_zero<int64_t>();
  if (on_gpu || runtime.device.is_gpu) {
    launch_elements(runtime, KernelFamily::map, "strew::validate", total,
                    CheckOneIndex{reader, walk, from_first_bad});
  } else if constexpr (!on_gpu) {
    const Dim line = walk.remove_innermost();
    launch_items(runtime, "strew::validate", total,
                 FindBadIndex{reader, walk, line, from_first_bad});
  }
  const int64_t found = runtime.fetch(from_first_bad);
  return found > 0 ? std::optional(total - found) : std::nullopt;
}

Positions dense_offsets(Runtime& runtime, const Walk& walk, const Positions& positions,
                        int64_t count) {
  const Positions offsets = Positions::take(runtime.workspace, count, true);
  launch_items(runtime, "strew::locate", count, LocatePositions{walk, positions, offsets});
  return offsets;
}

}  // namespace strew::detail
