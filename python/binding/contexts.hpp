#pragma once

// Starts Kokkos, and keeps the contexts of each thread. None of this needs the GIL.

#include <cstdint>
#include <functional>
#include <optional>

#include "strew/context.hpp"

namespace strew::python {

/// A GPU's number, and the address of one of its streams.
struct Stream {
  int device = 0;
  std::uintptr_t address = 0;

  friend bool operator==(const Stream&, const Stream&) = default;
};

/// Sends this thread's later calls to a GPU's stream, or back to the host.
void use_stream(std::optional<Stream> stream);
bool uses_stream();

/// The context for this thread's next call. On the host it has `threads` threads or, if that is 0,
/// as many as OpenMP would start. In a forked process it has one. Kokkos starts, if the context
/// needs it, on the GPU of the stream or else on the current one, which stays current.
Context& current_context(int threads);

/// Frees this thread's contexts, and so their scratch memory.
void release_contexts();

/// Calls `free`, which frees a GPU's memory, unless that belongs to the parent of a fork.
void free_on_gpu(const std::function<void()>& free);

/// Around each call that releases the GIL.
void begin_call();
void end_call();

/// A fork waits for the calls of other threads, or the child would inherit the locks that Kokkos
/// holds for them. Python calls these with the GIL, so no new call begins. pthread_atfork would be
/// too late: LLVM's OpenMP has by then taken a lock that the calls need.
void before_fork();
void after_fork();

/// Finalises Kokkos, unless another thread may still be using it.
void stop_kokkos();

}  // namespace strew::python
