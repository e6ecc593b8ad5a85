#include "python/binding/snapshots.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "strew/operators.hpp"

namespace strew::python {
namespace {

thread_local std::vector<std::vector<std::byte>> buffers;

std::int64_t bytes_for(const ConstTensor& operand) {
  std::int64_t bytes = operand.element_bytes();
  for (int dim = 0; dim < operand.rank(); ++dim)
    bytes *= operand.strides()[dim] == 0 ? 1 : operand.shape()[dim];
  return bytes;
}

}  // namespace

ConstTensor Snapshots::of(Context& context, const ConstTensor& operand) {
  if (!has_other_threads_ || operand.memory() != Memory::host || operand.size() == 0)
    return operand;
  // Broadcast dimensions keep their stride of 0, and are not expanded.
  Shape distinct = operand.shape();
  Shape strides = operand.strides();
  std::int64_t count = 1;
  for (int dim = operand.rank() - 1; dim >= 0; --dim) {
    if (strides[dim] == 0) {
      distinct[dim] = 1;
    } else {
      strides[dim] = std::exchange(count, count * distinct[dim]);
    }
  }
  if (taken_ == buffers.size()) buffers.emplace_back();
  std::vector<std::byte>& buffer = buffers[taken_++];
  const auto bytes = static_cast<std::size_t>(bytes_for(operand));
  if (buffer.size() < bytes) buffer = std::vector<std::byte>(bytes);
  index(context, Tensor(buffer.data(), operand.dtype(), distinct, strides, Memory::host),
        ConstTensor(operand.data(), operand.dtype(), distinct, operand.strides(), Memory::host),
        {});
  return {buffer.data(), operand.dtype(), operand.shape(), strides, Memory::host};
}

bool Snapshots::are_affordable(const Indices& indices, const ConstTensor& src) {
  constexpr std::int64_t few_bytes = 8 << 10;
  constexpr std::int64_t src_bytes_per_index_byte = 32;
  std::int64_t bytes = 0;
  for (const std::optional<Index>& entry : indices) bytes += entry ? bytes_for(entry->values()) : 0;
  return bytes <= std::max(few_bytes, src.size() * src.element_bytes() / src_bytes_per_index_byte);
}

void Snapshots::release() { buffers.clear(); }

}  // namespace strew::python
