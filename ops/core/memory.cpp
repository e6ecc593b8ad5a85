#include "ops/core/memory.hpp"

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>
#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#include "ops/core/device.hpp"
#include "ops/core/layout.hpp"
#include "ops/core/text.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

/// Random access over small pages spends most of its time on address translation.
void prefer_huge_pages([[maybe_unused]] void* address, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, address, bytes) != nullptr) {
    madvise(address, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

/// Bypasses Kokkos, which since 4.4 fences globally before it frees. That would make a call wait
/// for other threads' kernels, and would deadlock inside a kernel.
std::shared_ptr<void> allocate_on_host(const char* label, int64_t bytes) {
  std::shared_ptr<void> block = allocate_unlabelled(bytes);
  if (!Kokkos::is_initialized() || !Kokkos::Tools::profileLibraryLoaded()) return block;
  const auto host = Kokkos::Tools::make_space_handle(Kokkos::HostSpace::name());
  const auto size = static_cast<std::uint64_t>(bytes);
  Kokkos::Tools::allocateData(host, label, block.get(), size);
  return {block.get(), [block, host, size, name = std::string(label)](void* address) {
            Kokkos::Tools::deallocateData(host, name, address, size);
          }};
}

/// A View, because kokkos_malloc knows only the default GPU.
struct DeviceBlock {
  DeviceBlock(const ExecutionSpace& space, const char* label, std::size_t size)
      : bytes(Kokkos::view_alloc(space, Kokkos::WithoutInitializing, std::string(label)), size) {}
  DeviceBlock(const DeviceBlock&) = delete;
  DeviceBlock& operator=(const DeviceBlock&) = delete;
  /// Kokkos may fence only the default GPU before it frees. The fence here is global, because a
  /// plan may be used on any instance, and may outlive the stream that it was made on.
  ~DeviceBlock() { Kokkos::fence(); }

  Kokkos::View<char*, ExecutionSpace> bytes;
};

/// A small cache of released device allocations, for `allocate_reusable`.
class SpareBlocks {
 public:
  struct Block {
    std::shared_ptr<void> memory;
    int64_t bytes;
  };

  /// Never destroyed, since Kokkos may end after `main`.
  static SpareBlocks& get() {
    static auto& spares = *new SpareBlocks;
    return spares;
  }

  /// Removes and returns a block that is at most 25% too large, or else an empty one.
  Block take(int64_t bytes, const ExecutionSpace& space) {
    const std::lock_guard lock(mutex_);
    for (auto spare = blocks_.begin(); spare != blocks_.end(); ++spare) {
      if (spare->bytes < bytes || spare->bytes > bytes + bytes / 4 ||
          !can_reach(space, spare->memory.get()))
        continue;
      Block found = *spare;
      blocks_.erase(spare);
      return found;
    }
    return {};
  }

  void keep(Block block) {
    constexpr std::size_t most_blocks = 4;
    Kokkos::fence();
    const std::lock_guard lock(mutex_);
    blocks_.push_front(std::move(block));
    if (blocks_.size() > most_blocks) blocks_.pop_back();
  }

  /// Returns whether there were any.
  bool free_all() {
    const std::lock_guard lock(mutex_);
    return !std::exchange(blocks_, {}).empty();
  }

 private:
  SpareBlocks() {
    Kokkos::push_finalize_hook([this] { free_all(); });
  }

  std::mutex mutex_;
  std::list<Block> blocks_;
};

}  // namespace

std::shared_ptr<void> allocate_unlabelled(int64_t bytes) {
  // Aligned by hand: glibc does not reuse a freed aligned block for the next one of its size.
  const auto size = static_cast<std::size_t>(bytes);
  std::size_t room = size + cache_line;
  void* const block = operator new(room, std::nothrow);  // a sanitizer would abort the other form
  if (block == nullptr) throw std::bad_alloc();
  void* aligned = block;
  std::align(cache_line, size, aligned, room);
  prefer_huge_pages(aligned, size);
  return {aligned, [block](void* /*aligned*/) { operator delete(block); }};
}

std::shared_ptr<void> allocate_bytes(const char* label, int64_t bytes, const Site& site) {
  const auto size = static_cast<std::size_t>(max(bytes, 1));
  try {
    if (site.memory == Memory::device) {
      const auto block =
          std::make_shared<DeviceBlock>(site.space ? *site.space : ExecutionSpace(), label, size);
      return {block, block->bytes.data()};
    }
    return allocate_on_host(label, max(bytes, 1));
  } catch (const std::exception&) {
    if (site.memory == Memory::device && SpareBlocks::get().free_all())
      return allocate_bytes(label, bytes, site);
    throw ResourceError(text("out of memory: could not allocate ", bytes, " bytes for ", label));
  }
}

std::shared_ptr<void> allocate_reusable(const char* label, int64_t bytes, const Site& site) {
  if (site.memory != Memory::device) return allocate_bytes(label, bytes, site);
  SpareBlocks::Block block =
      SpareBlocks::get().take(bytes, site.space ? *site.space : ExecutionSpace());
  if (!block.memory) block = {allocate_bytes(label, bytes, site), bytes};
  return {block.memory.get(), [block](void* /*address*/) { SpareBlocks::get().keep(block); }};
}

void keep_freed_blocks() {
  // glibc raises its mmap and trim thresholds to fit the largest block freed so far, up to 32 MiB.
  void* volatile block = std::malloc(std::size_t{31} << 20);
  std::free(block);
}

Tensor allocate(const char* label, DType dtype, const Shape& shape, const Site& site) {
  const auto block = allocate_bytes(label, element_count(shape) * size_of(dtype), site);
  return {block.get(), dtype, shape, row_major_strides(shape), site.memory, block};
}

Tensor allocate_like(const char* label, const ConstTensor& model, const Site& site) {
  const Span span = span_of(model);
  return restrided(allocate(label, model.dtype(), {span.length}, site), model.shape(),
                   model.strides(), -span.first);
}

Tensor meta_tensor(DType dtype, const Shape& shape, const Shape& strides) {
  alignas(max_word_bytes) static std::byte nowhere;
  return {&nowhere, dtype, shape, strides, kernel_memory};
}

Tensor meta_tensor(DType dtype, const Shape& shape) {
  return meta_tensor(dtype, shape, row_major_strides(shape));
}

void* Workspace::take_bytes(int64_t bytes) {
  if (taken_ == buffers_.size()) buffers_.emplace_back();
  Buffer& buffer = buffers_[taken_];
  if (buffer.bytes < bytes) {
    buffer = {};
    buffer = {allocate_bytes("strew::workspace", bytes, site_), bytes};
  }
  buffer.asked = bytes;
  ++taken_;
  return buffer.memory.get();
}

int64_t Workspace::bytes_in_use() const {
  int64_t bytes = 0;
  for (std::size_t i = 0; i < taken_; ++i) bytes += buffers_[i].asked;
  return bytes;
}

int64_t Workspace::bytes_held() const {
  int64_t bytes = 0;
  for (const Buffer& buffer : buffers_) bytes += max(buffer.bytes, 0);
  return bytes;
}

std::shared_ptr<void> BufferPool::take(int64_t bytes, const Site& site) {
  auto too_small = buffers_.end();
  for (auto buffer = buffers_.begin(); buffer != buffers_.end(); ++buffer) {
    if (buffer->in != site.memory || buffer->memory.use_count() > 1) continue;
    if (buffer->bytes >= bytes) return buffer->memory;
    too_small = buffer;
  }
  if (too_small != buffers_.end()) {
    buffers_.erase(too_small);
    bytes += bytes / 8;  // a halo that has grown will grow again
  }
  const auto place = std::partition_point(buffers_.begin(), buffers_.end(),
                                          [&](const Buffer& other) { return other.bytes < bytes; });
  return buffers_
      .insert(place, {allocate_bytes("strew::messages", bytes, site), bytes, site.memory})
      ->memory;
}

int64_t BufferPool::bytes_held() const {
  int64_t bytes = 0;
  for (const Buffer& buffer : buffers_) bytes += buffer.bytes;
  return bytes;
}

}  // namespace strew::detail
