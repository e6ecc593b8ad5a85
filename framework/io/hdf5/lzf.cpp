// Decompression for the LZF filter, which h5py includes and HDF5 does not.

#include "framework/io/hdf5/hdf5.hpp"

#ifdef STREW_HAS_LZF
#include <algorithm>
#include <cerrno>
#include <climits>
extern "C" {
#include <lzf.h>
}
#endif

namespace strew::detail {

#ifdef STREW_HAS_LZF
namespace {

constexpr H5Z_filter_t lzf_filter = 32000;

/// settings[2] is the uncompressed size of a chunk. It is only a first guess, as an earlier filter
/// may have made the chunk longer.
std::size_t expand_chunk(unsigned /*flags*/, std::size_t setting_count, const unsigned settings[],
                         std::size_t bytes, std::size_t* capacity, void** chunk) {
  const std::size_t guess = std::max<std::size_t>(setting_count > 2 ? settings[2] : bytes, 1);
  for (std::size_t room = guess; room <= UINT_MAX; room *= 2) {
    void* const expanded = H5allocate_memory(room, false);
    if (expanded == nullptr) return 0;
    const unsigned length =
        lzf_decompress(*chunk, static_cast<unsigned>(bytes), expanded, static_cast<unsigned>(room));
    const bool needs_room = length == 0 && errno == E2BIG;
    H5free_memory(length > 0 ? std::exchange(*chunk, expanded) : expanded);
    if (length > 0) *capacity = room;
    if (!needs_room) return length;
  }
  return 0;
}

}  // namespace

void provide_lzf() {
  if (H5Zfilter_avail(lzf_filter) > 0) return;
  const H5Z_class2_t reader{H5Z_CLASS_T_VERS, lzf_filter, 0,           1, "lzf",
                            nullptr,          nullptr,    expand_chunk};
  H5Zregister(&reader);
}
#else
void provide_lzf() {}
#endif

}  // namespace strew::detail
