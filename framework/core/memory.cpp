#include "framework/core/memory.hpp"

#include <Kokkos_Core.hpp>
#include <cstdlib>
#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#include "framework/core/layout.hpp"
#include "framework/core/text.hpp"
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

template <class Space>
std::shared_ptr<void> allocate_in(const char* label, std::size_t bytes) {
  return {Kokkos::kokkos_malloc<Space>(label, bytes),
          [](void* address) { Kokkos::kokkos_free<Space>(address); }};
}

}  // namespace

std::shared_ptr<void> allocate_without_kokkos(int64_t bytes) {
  static constexpr std::align_val_t alignment{cache_line};
  const auto size = static_cast<std::size_t>(bytes);
  void* const block = operator new(size, alignment);
  prefer_huge_pages(block, size);
  return {block, [](void* address) { operator delete(address, alignment); }};
}

std::shared_ptr<void> allocate_bytes(const char* label, int64_t bytes, Memory memory) {
  const auto size = static_cast<std::size_t>(max(bytes, 1));
  try {
    if (memory == Memory::device) return allocate_in<ExecutionSpace::memory_space>(label, size);
    if (!Kokkos::is_initialized()) return allocate_without_kokkos(max(bytes, 1));
    auto block = allocate_in<Kokkos::HostSpace>(label, size);
    prefer_huge_pages(block.get(), size);
    return block;
  } catch (const std::exception&) {
    throw ResourceError(text("out of memory: could not allocate ", bytes, " bytes for ", label));
  }
}

void keep_freed_blocks() {
  // It raises its thresholds to the largest block that it has freed, up to 32 MiB.
  void* volatile block = std::malloc(std::size_t{31} << 20);
  std::free(block);
}

Tensor allocate(const char* label, DType dtype, const Shape& shape, Memory memory) {
  const auto block = allocate_bytes(label, element_count(shape) * size_of(dtype), memory);
  return {block.get(), dtype, shape, row_major_strides(shape), memory, block};
}

Tensor allocate_like(const char* label, const ConstTensor& model, Memory memory) {
  const Span span = span_of(model);
  return restrided(allocate(label, model.dtype(), {span.length}, memory), model.shape(),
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
    buffer = {allocate_bytes("strew::workspace", bytes, kernel_memory), bytes};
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

}  // namespace strew::detail
