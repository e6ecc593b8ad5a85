#pragma once

// Checking indices, and combining several index operands into one key.

#include <optional>

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"
#include "ops/kernels/problem/keys.hpp"

namespace strew::detail {

/// An index into several flattened dimensions is unravelled into one digit (coordinate) for each. A
/// digit ranges over `extent`, and is multiplied by `weight`.
struct KeyDigit {
  int64_t extent = 1;
  int64_t weight = 0;
};

/// One index operand of a `KeySum`, with its strides along the dimensions of the sum's shape.
struct KeyTerm {
  KeyReader reader{};
  int64_t strides[max_rank]{};
  Range digits{};  ///< its entries in `KeySum::digit`, most significant first
};

/// How several index operands combine into one key. At each point of the shape `extents`, the key
/// is `origin`, plus the point's coordinates times `weights`, plus the weighted key of each term.
struct KeySum {
  int rank = 0;
  int64_t extents[max_rank]{};
  int64_t weights[max_rank]{};
  int64_t origin = 0;
  int terms = 0;
  KeyTerm term[max_rank]{};
  KeyDigit digit[2 * max_rank]{};  ///< a term has at least one, even if it indexes no dimension

  [[nodiscard]] int64_t points() const {
    int64_t count = 1;
    for (int dim = 0; dim < rank; ++dim) count *= extents[dim];
    return count;
  }

  /// What the key of one term adds to the sum. The key must not be negative (skipped or bad).
  [[nodiscard]] STREW_INLINE int64_t weighted(const KeyTerm& of, int64_t key) const {
    int64_t total = 0;
    for (int64_t d = of.digits.last - 1; d > of.digits.first; --d) {
      total += key % digit[d].extent * digit[d].weight;
      key /= digit[d].extent;
    }
    return total + key * digit[of.digits.first].weight;
  }
};

/// Writes the combined keys in row-major order. Where any index is skipped or bad, it writes
/// `skipped_key`, which is UINT32_MAX in 32-bit `keys`.
void resolve(const Runtime& runtime, const KeySum& sum, const Positions& keys);

/// Sets `reader.fault` if any index that `loop` visits is bad. Does not wait for the device.
void flag_bad_index(const Runtime& runtime, const KeyReader& reader, const StridedLoop& loop);

/// The first position in `loop` at which the index is bad, if any. Waits for the device.
std::optional<int64_t> find_bad_index(Runtime& runtime, const KeyReader& reader,
                                      const StridedLoop& loop);

/// For each of `count` positions in `loop`, its offset into the dense operand.
Positions dense_offsets(Runtime& runtime, const StridedLoop& loop, const Positions& positions,
                        int64_t count);

// The CPU forms of `resolve` and `find_bad_index`. `*from_first_bad` must start at 0, and receives
// the number of indices from the first bad one to the end, so an atomic maximum finds the first.
void resolve_by_tasks(const Runtime& runtime, const KeySum& sum, const Positions& keys);
void find_bad_index_by_tasks(const Runtime& runtime, const KeyReader& reader, StridedLoop loop,
                             int64_t* from_first_bad);

}  // namespace strew::detail
