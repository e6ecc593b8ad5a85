#pragma once

#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"

namespace strew::detail {

/// The tensor to search, as a loop over its innermost lines. The `index` steps address its data, in
/// real parts if it is complex; the `table` steps give the offsets to write.
struct CompactInput {
  const void* data = nullptr;
  int64_t imaginary = 0;  ///< offset of the imaginary part; 0 if there is none
  bool has_sign = false;  ///< floating point: ignore the sign bit, so that -0.0 counts as zero
  StridedLoop lines{};
  Dim line{};
  int64_t chunks = 0;
  int64_t* counts = nullptr;       ///< of each chunk, and then where its output starts
  std::uint32_t* marks = nullptr;  ///< for teams: a bit for each element of a chunk
  std::uint64_t* words = nullptr;  ///< the same for tasks, where each line starts a new word
};

/// Packs eight bytes of 0 or 1 into eight bits. The multiplication gathers them in the top byte.
STREW_INLINE std::uint64_t pack_flags(std::uint64_t bytes) {
  return bytes * 0x0102040810204080U >> 56;
}

/// `U` is an unsigned type of the size of a real part.
template <class U>
class NonzeroTest {
 public:
  STREW_INLINE explicit NonzeroTest(const CompactInput& input)
      : imaginary_(input.imaginary),
        magnitude_(static_cast<U>(static_cast<U>(~U{0}) >> (input.has_sign ? 1 : 0))) {}

  STREW_INLINE bool operator()(const U* element) const {
    return ((element[0] | element[imaginary_]) & magnitude_) != 0;
  }

 private:
  int64_t imaginary_;
  U magnitude_;
};

}  // namespace strew::detail
