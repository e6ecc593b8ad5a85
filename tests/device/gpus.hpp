#pragma once

// Two make-believe GPUs. Each is a process that is forked before `main`, so a kernel there faults
// on host memory, and host code faults on a GPU's. Nothing that is queued happens before a fence.

#include <cstddef>
#include <cstdint>

namespace stand_in {

/// The first two are on GPU 0, and the last on GPU 1.
inline constexpr int streams = 3;
constexpr int gpu_of_stream(int stream) { return stream / 2; }

inline constexpr int max_team_size = 1024;
inline constexpr int max_scratch_bytes = 48 << 10;
inline constexpr int max_argument_bytes = 4 << 10;

/// -1 for host memory.
int gpu_of(const void* address);

/// The block is filled with garbage, and is followed by a gap. No address is ever used again.
void* allocate(int gpu, std::size_t bytes);
/// Takes effect at once, whatever is queued.
void release(void* address, std::size_t bytes);

/// As on a real GPU, the kernel gets a copy of the bytes of its argument.
using Kernel = void (*)(const void* argument);
void queue_launch(int stream, const char* name, Kernel kernel, const void* argument,
                  std::size_t bytes);

/// A destination on the host holds garbage until the fence.
void queue_copy(int stream, void* to, const void* from, std::size_t bytes);

/// Does not wait for what is queued.
void copy_now(void* to, const void* from, std::size_t bytes);

void fence(int stream);
/// As Kokkos does, it makes each GPU current in turn.
void fence_all();

/// Kokkos starts on this GPU.
void start_on(int gpu);
int first_gpu();

/// This thread's GPU, in CUDA's sense. It only decides which is meant by the null stream.
int& current_gpu();

/// How often this process has used the GPUs' runtime.
std::int64_t runtime_calls();

// For kernels.

/// Calls lane(team, rank, scratch) for each lane. Only a team with scratch may have barriers.
using Lane = void (*)(const void* team, int rank, void* scratch);
void run_team(Lane lane, const void* team, int size, std::size_t scratch_bytes);
void team_barrier();

// These print a message without allocating, and `fail` then ends the process.
void warn(const char* what, const char* detail = "");
[[noreturn]] void fail(const char* what, const char* detail = "");

}  // namespace stand_in
