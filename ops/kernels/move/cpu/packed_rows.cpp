#include "ops/kernels/move/cpu/packed_rows.hpp"

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/streaming_stores.hpp"

namespace strew::detail {
namespace {

template <int Bytes, bool Streams>
struct PackedRows {
  using Piece = std::conditional_t<Bytes % 8 == 0, std::uint64_t, std::uint32_t>;
  static constexpr int piece_bytes = sizeof(Piece);
  static constexpr int group = Bytes <= 8 ? 8 : 4;  // its rows fill whole vectors

  STREW_INLINE static Piece piece_at(const char* address) {
    Piece piece;
    copy_bytes(&piece, address, piece_bytes);
    return piece;
  }

  template <class Row>
  STREW_INLINE static void copy_group(char* to, const Row& row) {
    // Compute all addresses first: the stores may alias the keys, which would force reloads.
    const char* rows[group];
    STREW_UNROLL_SHORT
    for (int i = 0; i < group; ++i) rows[i] = row(i);
    if constexpr (Streams || Bytes == 8) {
      STREW_UNROLL_SHORT
      for (int at = 0; at < group * Bytes; at += 16) {
        store_vector<Streams>(to + at, [&](int piece) STREW_LAMBDA {
          const int byte = at + piece * piece_bytes;
          return piece_at(rows[byte / Bytes] + byte % Bytes);
        });
      }
    } else {
      STREW_UNROLL_SHORT
      for (int64_t i = 0; i < group; ++i) copy_bytes(to + i * Bytes, rows[i], Bytes);
    }
  }

  template <bool Prefetches>
  STREW_INLINE static void copy(const PackedBatch batch, int64_t step_bytes) {
    char* const result = static_cast<char*>(batch.result);
    const auto row = [&](int64_t i) STREW_LAMBDA {
      return static_cast<const char*>(batch.table) + batch.keys[i] * step_bytes;
    };
    int64_t i = 0;
    while (Streams && i < batch.rows && bytes_to_next_line(result + i * Bytes) % 16 != 0) {
      copy_bytes(result + i * Bytes, row(i), Bytes);
      ++i;
    }
    for (; i + group <= batch.rows; i += group) {
      batch.more_keys.fetch(i);
      if constexpr (Prefetches) {
        for (int j = 0; j < group; ++j) {
          prefetch(row(i + j + batch.lookahead));
          if (Bytes > 8) prefetch(row(i + j + batch.lookahead) + Bytes - 1);
        }
      } else if constexpr (Bytes <= 8) {
        batch.more_table.fetch(i);
      }
      copy_group(result + i * Bytes, [&](int j) STREW_LAMBDA { return row(i + j); });
    }
    STREW_NO_UNROLL
    for (; i < batch.rows; ++i) copy_bytes(result + i * Bytes, row(i), Bytes);
  }

  static void copy(const PackedBatch& batch) {
    if (batch.lookahead > 0) return copy<true>(batch, batch.step_bytes);
    if (batch.step_bytes == Bytes) return copy<false>(batch, Bytes);
    copy<false>(batch, batch.step_bytes);
  }
};

}  // namespace

PackedCopy packed_copy(int64_t row_bytes, bool bypass_cache) {
  PackedCopy copy = nullptr;
  with_constant_width<threshold::narrow_row_bytes / 4>(
      row_bytes % 4 == 0 ? row_bytes / 4 : 0, [&](auto words) {
        constexpr int bytes = 4 * decltype(words)::value;
        if constexpr (bytes != dynamic_width)
          copy = bypass_cache ? PackedCopy{PackedRows<bytes, true>::copy}
                              : PackedCopy{PackedRows<bytes, false>::copy};
      });
  return copy;
}

}  // namespace strew::detail
