#include <Kokkos_Core.hpp>
#ifdef __HIP__
#include <rocprim/device/device_radix_sort.hpp>
#else
#include <cub/device/device_radix_sort.cuh>
#endif

#include "ops/core/text.hpp"
#include "ops/kernels/group/team/sort.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

// With a null `scratch`, `radix_sort` only sets `bytes` to the scratch size that it needs. It
// returns an error message, or null on success.
#ifdef __HIP__

template <class P>
using Buffers = rocprim::double_buffer<P>;

template <class P>
P* current(Buffers<P>& buffers) {
  return buffers.current();
}

template <class P>
const char* radix_sort(const ExecutionSpace& space, void* scratch, std::size_t& bytes,
                       Buffers<P>& keys, Buffers<P>& positions, P count, int bits) {
  hipError_t error = hipSetDevice(space.hip_device());
  if (error == hipSuccess)
    error = rocprim::radix_sort_pairs(scratch, bytes, keys, positions, count, 0,
                                      static_cast<unsigned>(bits), space.hip_stream());
  return error == hipSuccess ? nullptr : hipGetErrorString(error);
}

#else

template <class P>
using Buffers = cub::DoubleBuffer<P>;

template <class P>
P* current(Buffers<P>& buffers) {
  return buffers.Current();
}

template <class P>
const char* radix_sort(const ExecutionSpace& space, void* scratch, std::size_t& bytes,
                       Buffers<P>& keys, Buffers<P>& positions, P count, int bits) {
  cudaError_t error = cudaSetDevice(space.cuda_device());
  if (error == cudaSuccess)
    error = cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, positions, count, 0, bits,
                                            space.cuda_stream());
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

#endif

template <class P>
Pairs sort_as(Runtime& runtime, const Pairs& pairs, const Pairs& spare, int64_t count, int bits) {
  Buffers<P> keys(static_cast<P*>(pairs.keys.data), static_cast<P*>(spare.keys.data));
  Buffers<P> positions(static_cast<P*>(pairs.positions.data),
                       static_cast<P*>(spare.positions.data));
  std::size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    if (const char* const failure = radix_sort(*runtime.space, scratch, bytes, keys, positions,
                                               static_cast<P>(count), bits)) {
      throw ResourceError(text("the device failed to sort ", count, " indices: ", failure));
    }
  };
  sort(nullptr);
  sort(runtime.workspace.take<std::byte>(static_cast<int64_t>(bytes)));
  return {{current(keys), pairs.keys.is_64_bit}, {current(positions), pairs.keys.is_64_bit}};
}

}  // namespace

Pairs sort_pairs(Runtime& runtime, const Pairs& pairs, const Pairs& spare, int64_t count,
                 int bits) {
  return pairs.keys.is_64_bit ? sort_as<std::uint64_t>(runtime, pairs, spare, count, bits)
                              : sort_as<std::uint32_t>(runtime, pairs, spare, count, bits);
}

}  // namespace strew::detail
