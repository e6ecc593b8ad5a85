#pragma once

// What the lanes of a warp, or of an AMD wavefront, can tell each other without memory. Algorithms
// take the kind of warp as a template parameter, so that a test can simulate one on a CPU.

#include "strew/detail/host_device.hpp"
#if STREW_GPU_COMPILER
#include <Kokkos_Core.hpp>
#endif

namespace strew::detail {

/// A set of lanes, with one bit for each.
#ifdef __CUDA_ARCH__
using Lanes = std::uint32_t;
#else
using Lanes = std::uint64_t;
#endif

/// A thread that works alone, as on a CPU. It also shows what every kind of warp has.
struct LoneLane {
  /// The lanes that have reached this call together. All of them must make each later call on the
  /// result. Which lanes these are is up to the hardware.
  STREW_INLINE static LoneLane converged() { return {}; }
  STREW_INLINE static int lane() { return 0; }
  /// The lanes that pass true.
  STREW_INLINE static Lanes vote(bool is_true) { return is_true ? 1 : 0; }
  /// The word that lane `from` passes. It is arbitrary if that lane is not one of these.
  template <class Word>
  STREW_INLINE static Word shuffle(Word word, int /*from*/) {
    return word;
  }
};

#if defined(__CUDA_ARCH__)

struct HardwareWarp {
  Lanes active;

  STREW_INLINE static HardwareWarp converged() { return {__activemask()}; }
  STREW_INLINE static int lane() {
    int number = 0;
    asm("mov.u32 %0, %%laneid;" : "=r"(number));
    return number;
  }
  STREW_INLINE Lanes vote(bool is_true) const { return __ballot_sync(active, is_true); }
  template <class Word>
  STREW_INLINE Word shuffle(Word word, int from) const {
    return __shfl_sync(active, word, from);
  }
#if __CUDA_ARCH__ >= 700
  STREW_INLINE Lanes match(std::uint64_t key) const { return __match_any_sync(active, key); }
#endif
};

#elif defined(__HIP_DEVICE_COMPILE__)

/// A wavefront runs in lockstep, so its calls need no mask.
struct HardwareWarp {
  STREW_INLINE static HardwareWarp converged() { return {}; }
  STREW_INLINE static int lane() { return static_cast<int>(__lane_id()); }
  STREW_INLINE static Lanes vote(bool is_true) { return __ballot(is_true); }
  template <class Word>
  STREW_INLINE static Word shuffle(Word word, int from) {
    return __shfl(word, from);
  }
};

#else

using HardwareWarp = LoneLane;

#endif

STREW_INLINE int lane_count(Lanes lanes) {
#if defined(__CUDA_ARCH__)
  return __popc(lanes);
#elif STREW_DEVICE_PASS
  return static_cast<int>(__popcll(lanes));
#else
  return __builtin_popcountll(lanes);
#endif
}

/// The lowest of the lanes, of which there must be some.
STREW_INLINE int first_lane(Lanes lanes) {
#if defined(__CUDA_ARCH__)
  return __ffs(static_cast<int>(lanes)) - 1;
#elif STREW_DEVICE_PASS
  return static_cast<int>(__ffsll(static_cast<long long>(lanes))) - 1;
#else
  return __builtin_ctzll(lanes);
#endif
}

/// Whether any even lane has the same key as the next. It is a cheap sign that many keys repeat.
template <class Warp>
STREW_INLINE bool has_equal_neighbours(const Warp& warp, unsigned key) {
  const Lanes equal = warp.vote(warp.shuffle(key, Warp::lane() ^ 1) == key);
  constexpr Lanes even_lanes = ~Lanes{0} / 3;
  return (equal & equal >> 1 & even_lanes) != 0;
}

/// The lanes that pass the same key as this one.
template <class Warp>
STREW_INLINE Lanes peers_of(const Warp& warp, std::uint64_t key) {
  if constexpr (requires { warp.match(key); }) {
    return warp.match(key);
  } else {
    Lanes peers = 0;
    for (Lanes left = warp.vote(true); left != 0;) {
      const bool is_equal = warp.shuffle(key, first_lane(left)) == key;
      const Lanes equal = warp.vote(is_equal);
      if (is_equal) peers = equal;
      left &= ~equal;
    }
    return peers;
  }
}

/// Reduces each group of peers in a binary tree, and returns whether this lane is the first of its
/// group, which has the result. In each round all lanes call step(from, takes), which must shuffle
/// the value of lane `from`, and combine it with the lane's own only if it `takes` it.
template <class Warp, class Step>
STREW_INLINE bool reduce_peers(const Warp& warp, Lanes peers, const Step& step) {
  const int lane = Warp::lane();
  auto rank = static_cast<unsigned>(lane_count(peers & ((Lanes{1} << lane) - 1)));
  bool has_value = true;
  for (Lanes later = peers & (~Lanes{1} << lane); warp.vote(later != 0) != 0; rank /= 2) {
    has_value = has_value && rank % 2 == 0;
    step(later != 0 ? first_lane(later) : lane, has_value && later != 0);
    later &= warp.vote(has_value);
  }
  return has_value;
}

}  // namespace strew::detail
