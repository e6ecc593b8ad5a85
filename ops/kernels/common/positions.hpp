#pragma once

#include <limits>

#include "ops/core/runtime.hpp"
#include "ops/kernels/common/intrinsics.hpp"
#include "strew/dtype.hpp"

namespace strew::detail {

/// An array of uint32 or, if `is_64_bit`, of int64. If `data` is null, element i reads as i.
struct Positions {
  void* data = nullptr;
  bool is_64_bit = false;

  static Positions take(Workspace& workspace, int64_t count, bool is_64_bit) {
    return {workspace.take<std::uint32_t>(is_64_bit ? 2 * count : count), is_64_bit};
  }

  /// Whether values up to `limit` need 64 bits. UINT32_MAX is reserved to mark a skipped index.
  static bool needs_64_bits(int64_t limit) {
    return limit >= std::numeric_limits<std::uint32_t>::max();
  }

  /// A view of a contiguous uint32 or int64 tensor.
  static Positions of(const ConstTensor& tensor) {
    return {const_cast<void*>(tensor.data()), tensor.dtype() == DType::int64};
  }

  [[nodiscard]] DType dtype() const { return is_64_bit ? DType::int64 : DType::uint32; }
  [[nodiscard]] ConstTensor as_vector(const Runtime& runtime, int64_t count) const {
    return {data, dtype(), {count}, {1}, runtime.memory()};
  }

  [[nodiscard]] STREW_INLINE const void* address(int64_t i) const {
    return static_cast<const std::uint32_t*>(data) + (is_64_bit ? 2 * i : i);
  }

  STREW_INLINE int64_t operator[](int64_t i) const {
    if (data == nullptr) return i;
    return is_64_bit ? static_cast<const int64_t*>(data)[i]
                     : static_cast<const std::uint32_t*>(data)[i];
  }

  /// Reads the elements at `first`, `first + step`, ... into `values`. Only the first `left` are
  /// read, and the remaining `values` are set to 0.
  template <std::size_t Count>
  STREW_INLINE void read_each(int64_t first, int step, int left, int64_t (&values)[Count]) const {
    const auto fill = [&](const auto& read) STREW_LAMBDA {
      STREW_UNROLL_FULLY
      for (int i = 0; i < static_cast<int>(Count); ++i)
        values[i] = i < left ? read(first + int64_t{i} * step) : 0;
    };
    if (data == nullptr) {
      fill([](int64_t at) STREW_LAMBDA { return at; });
    } else if (is_64_bit) {
      fill([&](int64_t at) STREW_LAMBDA { return static_cast<const int64_t*>(data)[at]; });
    } else {
      fill([&](int64_t at)
               STREW_LAMBDA { return int64_t{static_cast<const std::uint32_t*>(data)[at]}; });
    }
  }

  /// The position of the first of `count` sorted values that is at least `value`, or else `count`.
  [[nodiscard]] STREW_INLINE int64_t lower_bound(int64_t count, int64_t value) const {
    int64_t low = 0;
    while (low < count) {
      const int64_t middle = (low + count) / 2;
      if ((*this)[middle] < value) {
        low = middle + 1;
      } else {
        count = middle;
      }
    }
    return low;
  }

  STREW_INLINE void set(int64_t i, int64_t value) const {
    if (is_64_bit) {
      static_cast<int64_t*>(data)[i] = value;
    } else {
      static_cast<std::uint32_t*>(data)[i] = static_cast<std::uint32_t>(value);
    }
  }
};

/// Lookup tables that shorten a GPU lane's binary search for its group (group/team/run_map.hpp).
/// Either may be absent.
struct GroupMaps {
  Positions of_window{};       ///< the group of the first member of each window
  Positions before_stretch{};  ///< how many groups start before each stretch of the merge path
};

/// Contributions grouped by destination, in CSR form. Group g belongs to row `key[g]`. Its members
/// are numbered `begin[g]` to `begin[g + 1] - 1`, in source order, and member m is the contribution
/// at list position `order[m]`. If `key` has no data, every row has a group, which may be empty.
struct Groups {
  Positions key{};
  Positions begin{};
  Positions order{};
  int64_t count = 0;
  int64_t members = 0;
  int64_t longest = -1;  ///< the size of the largest group, or -1 if unknown
  GroupMaps maps{};

  [[nodiscard]] STREW_INLINE int64_t group_of(int64_t member) const {
    return begin.lower_bound(count, member + 1) - 1;
  }

  /// Whether some group may have `length` members or more.
  [[nodiscard]] bool may_have_group_of(int64_t length) const {
    return (longest < 0 ? members : longest) >= length;
  }
};

/// The weights of a weighted reduction, one for each list position.
struct Weights {
  const void* data = nullptr;
  int64_t step = 0;
  Positions order{};  ///< the list position of each member

  template <class Value>
  [[nodiscard]] STREW_INLINE const Value* of(int64_t member) const {
    return static_cast<const Value*>(data) + order[member] * step;
  }
};

}  // namespace strew::detail
