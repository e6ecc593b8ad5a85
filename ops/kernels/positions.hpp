#pragma once

#include "framework/core/memory.hpp"
#include "strew/dtype.hpp"

namespace strew::detail {

/// An array of uint32 or, if `wide`, of int64. Without data it is 0, 1, 2, ...
struct Positions {
  void* data = nullptr;
  bool wide = false;

  static Positions take(Workspace& workspace, int64_t count, bool wide) {
    return {workspace.take<std::uint32_t>(wide ? 2 * count : count), wide};
  }

  [[nodiscard]] DType dtype() const { return wide ? DType::int64 : DType::uint32; }

  STREW_INLINE int64_t operator[](int64_t i) const {
    if (data == nullptr) return i;
    return wide ? static_cast<const int64_t*>(data)[i] : static_cast<const std::uint32_t*>(data)[i];
  }

  STREW_INLINE void set(int64_t i, int64_t value) const {
    if (wide) {
      static_cast<int64_t*>(data)[i] = value;
    } else {
      static_cast<std::uint32_t*>(data)[i] = static_cast<std::uint32_t>(value);
    }
  }
};

/// Contributions grouped by destination. Group g belongs to row `key[g]`, and its contributions
/// are at the list positions `order[begin[g]]` to `order[begin[g + 1] - 1]`, in source order.
/// Without `key` data there is a group, perhaps empty, for every row.
struct Groups {
  Positions key{};
  Positions begin{};
  Positions order{};
  int64_t count = 0;
  int64_t members = 0;
};

}  // namespace strew::detail
