#include "framework/io/files/raw_result.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <fstream>

#include "ops/core/errors.hpp"
#include "ops/core/memory.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

template <class Word>
std::uint64_t mixed_sum(const void* words, int64_t count, int64_t first) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  std::uint64_t sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    Word word = 0;
    copy_bytes(&word, static_cast<const Word*>(words) + i, sizeof word);
    std::uint64_t mixed = word + static_cast<std::uint64_t>(first + i + 1) * odd;
    mixed = (mixed ^ (mixed >> 32)) * odd;
    sum += mixed ^ (mixed >> 29);
  }
  return sum;
}

bool read_elements(const RawResult& result, int64_t position, const Tensor& to) {
  if (to.size() == 0) return true;
  std::ifstream file(result.file, std::ios::binary);
  file.seekg(result.offset + position * size_of(result.dtype));
  return file.read(static_cast<char*>(to.data()), to.size() * size_of(result.dtype)).good();
}

}  // namespace

std::uint64_t checksum_of(const ConstTensor& elements, int64_t position) {
  const void* const data = elements.data();
  switch (size_of(elements.dtype())) {
    case 1: return mixed_sum<std::uint8_t>(data, elements.size(), position);
    case 2: return mixed_sum<std::uint16_t>(data, elements.size(), position);
    case 4: return mixed_sum<std::uint32_t>(data, elements.size(), position);
    case 8: return mixed_sum<std::uint64_t>(data, elements.size(), position);
    default: return mixed_sum<std::uint64_t>(data, 2 * elements.size(), 2 * position);
  }
}

std::optional<std::uint64_t> checksum_in_file(const RawResult& result, const RowRange& rows) {
  constexpr int64_t block_elements = int64_t{1} << 20;
  const Window part = some_rows(Window::onto(result.shape), rows);
  const int64_t end = part.offset + element_count(part.shape);
  std::uint64_t sum = 0;
  for (int64_t at = part.offset; at < end; at += block_elements) {
    const Tensor block = allocate("strew::kept", result.dtype, {min(block_elements, end - at)});
    if (!read_elements(result, at, block)) return std::nullopt;
    sum += checksum_of(block, at);
  }
  return sum;
}

Tensor read_block(const RawResult& result, const Window& block) {
  Tensor tensor = allocate("strew::kept", result.dtype, block.shape);
  if (!read_elements(result, block.offset, tensor))
    throw DataError(text("cannot read an earlier result from ", result.file.string()));
  return tensor;
}

void release_space([[maybe_unused]] const RawResult& result) {
#ifdef FALLOC_FL_PUNCH_HOLE
  const int descriptor = open(result.file.c_str(), O_WRONLY);
  if (descriptor < 0) return;
  fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, result.offset, result.bytes());
  close(descriptor);
#endif
}

}  // namespace strew::detail
