#pragma once

// Turns indices of any type into keys, a block at a time.

#include <type_traits>

#include "ops/core/bounds.hpp"
#include "ops/core/element.hpp"
#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/common/read_ahead.hpp"

namespace strew::detail {

/// A key of a table of at most INT32_MAX rows. Such keys take half the vector instructions of wide
/// ones, and a simulation's `int` indices are read in place.
using NarrowKey = std::int32_t;

template <class Key>
struct KeyBlockOf {
  const Key* keys;
  bool has_skipped;  ///< some keys are negative: skipped or bad
};
using KeyBlock = KeyBlockOf<int64_t>;

struct KeyReader {
  const void* data = nullptr;
  int64_t extent = 0;
  int* fault = nullptr;  ///< set when a bad index is read; null if there can be none
  int base = 0;
  DType dtype = DType::int64;
  Bounds bounds = Bounds::error;
  bool are_keys = false;  ///< every index is known to lie between 0 and extent - 1

  /// The key of the index at `offset`. It is checked as a 64-bit value, so truncation cannot make a
  /// bad index look valid. Unlike `key`, this does not set `fault`.
  [[nodiscard]] STREW_INLINE int64_t resolve_index(int64_t offset) const {
    return resolve_value(widened(offset));
  }

  [[nodiscard]] STREW_FUNCTION int64_t resolve_value(int64_t value) const {
    return key_of(value, dtype, base, extent, bounds);
  }

  [[nodiscard]] STREW_FUNCTION int64_t key(int64_t offset) const {
    const int64_t resolved = resolve_index(offset);
    if (resolved == bad_key) raise_flag(fault);
    return resolved;
  }

  /// The keys at several offsets. All are loaded before any is checked, so that on a GPU their
  /// memory latencies overlap.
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

  /// The keys of `count` indices that lie `step` apart, in `buffer` or, if they need no conversion,
  /// in place. A block is checked with vector instructions and stays in the L1 cache, so converting
  /// it is cheap and kernels need not be templates over the index type. With `Once`, indices that
  /// need a check are copied to `buffer`, so that no other thread can change them between check and
  /// use.
  template <bool Once = false, class Key>
  STREW_NO_INLINE KeyBlockOf<Key> read(int64_t offset, int64_t step, int64_t count,
                                       Key* buffer) const {
    if (step == 1 && base == 0) {
      if (size_of(dtype) == sizeof(Key)) {
        const Key* const keys = static_cast<const Key*>(data) + offset;
        if (are_keys || (!Once && all_in_range(keys, count))) return {keys, false};
        if (Once && all_in_range(keys, count, [=](int64_t i) STREW_LAMBDA { buffer[i] = keys[i]; }))
          return {buffer, false};
      } else if (size_of(dtype) == 8) {
        const int64_t* const keys = static_cast<const int64_t*>(data) + offset;
        if (all_in_range(keys, count,
                         [=](int64_t i) STREW_LAMBDA { buffer[i] = static_cast<Key>(keys[i]); }))
          return {buffer, false};
      }
    }
    switch (dtype) {
      case DType::int32: subtract_base<std::int32_t>(offset, step, count, buffer); break;
      case DType::uint32: subtract_base<std::uint32_t>(offset, step, count, buffer); break;
      case DType::int64: subtract_base<std::int64_t>(offset, step, count, buffer); break;
      default:
        for (int64_t i = 0; i < count; ++i)
          buffer[i] = static_cast<Key>(resolve_index(offset + i * step));
    }
    if (all_in_range(buffer, count)) return {buffer, false};
    using Bits = std::make_unsigned_t<Key>;
    const auto is_key = [end = static_cast<Bits>(extent)](Key value)
                            STREW_LAMBDA { return static_cast<Bits>(value) < end; };
    if (bounds == Bounds::skip) {
      STREW_SIMD
      for (int64_t i = 0; i < count; ++i)
        buffer[i] = is_key(buffer[i]) ? buffer[i] : Key{skipped_key};
      return {buffer, true};
    }
    bool has_skipped = false;
    for (int64_t i = 0; i < count; ++i) {
      if (is_key(buffer[i])) continue;
      buffer[i] = static_cast<Key>(key(offset + i * step));
      has_skipped |= buffer[i] < 0;
    }
    return {buffer, has_skipped};
  }

  /// For prefetching the indices that lie `distance` positions ahead of those at `offset`.
  [[nodiscard]] STREW_INLINE ReadAhead
  read_ahead_from(int64_t offset, int64_t step, int64_t distance = threshold::read_ahead) const {
    const int64_t size = size_of(dtype);
    return ReadAhead::of(static_cast<const char*>(data) + offset * size, step * size, distance);
  }

 private:
  template <class Integer>
  [[nodiscard]] STREW_INLINE int64_t load(int64_t offset) const {
    return static_cast<const Integer*>(data)[offset];
  }

  /// The index, sign- or zero-extended to int64. A uint64 of 2^63 or more comes out negative.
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

  /// The fast conversion: subtracts the base and, if `bounds` allows, wraps an index that is less
  /// than one extent out of range. Any other stays out of range, for the slow path of `read`.
  template <class Integer, class Key>
  STREW_INLINE void subtract_base(int64_t offset, int64_t step, int64_t count, Key* buffer) const {
    // Wide enough that no index is truncated before it is checked.
    using Wide = std::conditional_t<std::is_same_v<Integer, Key>, Key, int64_t>;
    const Integer* const values = static_cast<const Integer*>(data) + offset;
    const bool wraps = bounds == Bounds::wrap && extent > 0;
    const auto below =
        static_cast<Wide>(wraps || (bounds == Bounds::error && base == 0) ? extent - base : 0);
    const auto above = static_cast<Wide>(wraps ? extent : 0);
    const Wide first = base;
    const auto convert = [=](Wide value) STREW_LAMBDA {
      const Wide moved = value + (value < 0 ? below : -first);
      const Wide key = moved - (moved >= above ? above : 0);
      return static_cast<Key>(key == static_cast<Key>(key) ? key : bad_key);
    };
    if (step == 1) {
      STREW_SIMD
      for (int64_t i = 0; i < count; ++i) buffer[i] = convert(values[i]);
    } else {
      for (int64_t i = 0; i < count; ++i) buffer[i] = convert(values[i * step]);
    }
  }

  /// Calls also(i) for each key, in the same vector loop.
  template <class Key, class Also>
  [[nodiscard]] STREW_INLINE bool all_in_range(const Key* keys, int64_t count,
                                               const Also& also) const {
    // A key is out of range exactly if it, or its distance from the last row, is negative.
    using Bits = std::make_unsigned_t<Key>;
    const auto last = static_cast<Bits>(extent - 1);
    Bits signs = 0;
    STREW_UNROLL
    for (int64_t i = 0; i < count; ++i) {
      const auto bits = static_cast<Bits>(keys[i]);
      signs |= bits | (last - bits);
      also(i);
    }
    return static_cast<Key>(signs) >= 0;
  }

  template <class Key>
  [[nodiscard]] STREW_INLINE bool all_in_range(const Key* keys, int64_t count) const {
    return all_in_range(keys, count, [](int64_t /*i*/) STREW_LAMBDA {});
  }
};

}  // namespace strew::detail
