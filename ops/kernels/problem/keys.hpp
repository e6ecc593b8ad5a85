#pragma once

// Turns indices of any type into keys: checked row numbers from 0 to extent - 1.

#include "framework/core/element.hpp"
#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/common/read_ahead.hpp"
#include "strew/options.hpp"

namespace strew::detail {

inline constexpr int64_t skipped_key = -1;
inline constexpr int64_t bad_key = -2;

struct KeyBlock {
  const int64_t* keys;
  bool has_skipped;  ///< some keys are negative: skipped or bad
};

struct KeyReader {
  const void* data = nullptr;
  int64_t extent = 0;
  int* fault = nullptr;  ///< set when a bad index is read; null if there can be none
  int base = 0;
  DType dtype = DType::int64;
  Bounds bounds = Bounds::error;

  /// The key of the index at `offset`, judged at its full width.
  [[nodiscard]] STREW_INLINE int64_t resolve_index(int64_t offset) const {
    return resolve_value(widened(offset));
  }

  [[nodiscard]] STREW_FUNCTION int64_t resolve_value(int64_t value) const {
    const bool is_huge = dtype == DType::uint64 && value < 0;
    if (value >= base && value - base < extent) return value - base;
    if (bounds == Bounds::skip) return skipped_key;
    if (extent == 0) return bad_key;
    if (bounds == Bounds::clamp) return value < base && !is_huge ? 0 : extent - 1;
    if (bounds == Bounds::wrap) {
      const int64_t rest = is_huge ? static_cast<int64_t>(static_cast<std::uint64_t>(value) %
                                                          static_cast<std::uint64_t>(extent))
                                   : value % extent;
      return (rest - base + extent) % extent;
    }
    return base == 0 && !is_huge && value < 0 && value >= -extent ? value + extent : bad_key;
  }

  [[nodiscard]] STREW_FUNCTION int64_t key(int64_t offset) const {
    const int64_t resolved = resolve_index(offset);
    if (resolved == bad_key) raise_flag(fault);
    return resolved;
  }

  /// The keys at several offsets. All are loaded before any is judged, so a GPU waits only once.
  template <class Offset, std::size_t Count>
  STREW_INLINE void read_each(const Offset (&offsets)[Count], int64_t (&keys)[Count]) const {
    const auto fill = [&](const auto& read) STREW_LAMBDA {
      STREW_UNROLL_FULLY
      for (std::size_t i = 0; i < Count; ++i) keys[i] = read(i);
    };
    if (size_of(dtype) == 8) {
      fill([&](std::size_t i) STREW_LAMBDA { return load<std::int64_t>(offsets[i]); });
    } else if (dtype == DType::int32) {
      fill([&](std::size_t i) STREW_LAMBDA { return load<std::int32_t>(offsets[i]); });
    } else if (dtype == DType::uint32) {
      fill([&](std::size_t i) STREW_LAMBDA { return load<std::uint32_t>(offsets[i]); });
    } else {
      fill([&](std::size_t i) STREW_LAMBDA { return widened(offsets[i]); });
    }
    fill([&](std::size_t i) STREW_LAMBDA {
      const int64_t resolved = resolve_value(keys[i]);
      if (resolved == bad_key) raise_flag(fault);
      return resolved;
    });
  }

  /// The keys of `count` indices that lie `step` apart. They are checked together, with vector
  /// instructions, and stay in the nearest cache, so kernels need not know the index type.
  __attribute__((noinline)) STREW_FUNCTION KeyBlock read(int64_t offset, int64_t step,
                                                         int64_t count, int64_t* buffer) const {
    if (size_of(dtype) == 8 && step == 1 && base == 0) {
      const int64_t* const keys = static_cast<const int64_t*>(data) + offset;
      if (all_in_range(keys, count)) return {keys, false};
    }
    switch (dtype) {
      case DType::int32: shift<std::int32_t>(offset, step, count, buffer); break;
      case DType::uint32: shift<std::uint32_t>(offset, step, count, buffer); break;
      case DType::int64: shift<std::int64_t>(offset, step, count, buffer); break;
      default:
        for (int64_t i = 0; i < count; ++i) buffer[i] = resolve_index(offset + i * step);
    }
    bool has_skipped = false;
    if (!all_in_range(buffer, count)) {
      for (int64_t i = 0; i < count; ++i) {
        buffer[i] = key(offset + i * step);
        has_skipped |= buffer[i] < 0;
      }
    }
    return {buffer, has_skipped};
  }

  /// The indices that come `distance` after those from `offset` on.
  [[nodiscard]] STREW_INLINE ReadAhead ahead_of(int64_t offset, int64_t step,
                                                int64_t distance = threshold::read_ahead) const {
    const int64_t size = size_of(dtype);
    return ReadAhead::of(static_cast<const char*>(data) + offset * size, step * size, distance);
  }

 private:
  template <class Integer>
  [[nodiscard]] STREW_INLINE int64_t load(int64_t offset) const {
    return static_cast<const Integer*>(data)[offset];
  }

  /// Sign- or zero-extended; the upper half of uint64 comes out negative.
  [[nodiscard]] STREW_INLINE int64_t widened(int64_t offset) const {
    switch (dtype) {
      case DType::int8: return load<std::int8_t>(offset);
      case DType::int16: return load<std::int16_t>(offset);
      case DType::int32: return load<std::int32_t>(offset);
      case DType::uint8: return load<std::uint8_t>(offset);
      case DType::uint16: return load<std::uint16_t>(offset);
      case DType::uint32: return load<std::uint32_t>(offset);
      default: return load<std::int64_t>(offset);
    }
  }

  /// Right for every valid index, and out of range for every other.
  template <class Integer>
  STREW_INLINE void shift(int64_t offset, int64_t step, int64_t count, int64_t* buffer) const {
    const Integer* const values = static_cast<const Integer*>(data) + offset;
    const int64_t from_end = bounds == Bounds::error && base == 0 ? extent : 0;
    const int64_t first = base;
    if (step == 1) {
      STREW_SIMD
      for (int64_t i = 0; i < count; ++i) {
        const int64_t value = values[i];
        buffer[i] = value + (value < 0 ? from_end : -first);
      }
    } else {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t value = values[i * step];
        buffer[i] = value + (value < 0 ? from_end : -first);
      }
    }
  }

  [[nodiscard]] STREW_INLINE bool all_in_range(const int64_t* keys, int64_t count) const {
    // A key is out of range exactly if it, or its distance from the last row, is negative.
    const auto last = static_cast<std::uint64_t>(extent - 1);
    std::uint64_t signs = 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto bits = static_cast<std::uint64_t>(keys[i]);
      signs |= bits | (last - bits);
    }
    return signs >> 63 == 0;
  }
};

}  // namespace strew::detail
