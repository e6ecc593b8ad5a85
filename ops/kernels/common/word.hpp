#pragma once

#include <algorithm>
#include <type_traits>

#include "ops/core/portable.hpp"

namespace strew::detail {

inline namespace STREW_FILE_NAMESPACE {

/// Raw bytes, for data that is copied but never computed on. On a GPU it is aligned, so that it
/// takes one load or store, and its parts are up to 32 bits wide, because each takes a register.
template <int Bytes>
struct alignas(std::max(is_gpu_file ? Bytes : 0, 1)) Word {
  using Part = std::conditional_t<!is_gpu_file || Bytes == 1, unsigned char,
                                  std::conditional_t<Bytes == 2, std::uint16_t, std::uint32_t>>;
  Part parts[static_cast<unsigned>(Bytes) / sizeof(Part)];
};

}  // namespace STREW_FILE_NAMESPACE

/// The bytes of a fill value, repeated up to the size of the widest word.
struct FillPattern {
  unsigned char bytes[max_word_bytes]{};

  template <class AnyWord>
  [[nodiscard]] STREW_INLINE AnyWord as() const {
    AnyWord word;
    copy_bytes(&word, bytes, sizeof word);
    return word;
  }
};

template <class Visit>
void with_word(int64_t bytes, const Visit& visit) {
  switch (bytes) {
    case 1: return visit(Word<1>{});
    case 2: return visit(Word<2>{});
    case 4: return visit(Word<4>{});
    case 8: return visit(Word<8>{});
    default: return visit(Word<16>{});
  }
}

template <class Visit>
void with_unsigned(int64_t bytes, const Visit& visit) {
  switch (bytes) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

}  // namespace strew::detail
