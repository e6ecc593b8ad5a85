#include "ops/core/layout.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>

#include "ops/core/text.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

struct Axis {
  int64_t stride = 0;
  int64_t steps = 0;
  int64_t reach_below = 0;  // the largest offset that all axes with smaller strides add up to
};

/// Whether moves of up to `steps` strides either way along axes[0..top] can add up to `distance`.
/// Unless `has_moved`, at least one move must be nonzero.
bool can_cover(const Axis* axes, int top, int64_t distance, bool has_moved) {
  if (top < 0) return has_moved && distance == 0;
  const Axis& axis = axes[top];
  const int64_t fewest =
      std::max(has_moved ? -axis.steps : 0, (distance - axis.reach_below) / axis.stride);
  const int64_t most = std::min(axis.steps, (distance + axis.reach_below) / axis.stride);
  for (int64_t move = fewest; move <= most; ++move) {
    if (can_cover(axes, top - 1, distance - move * axis.stride, has_moved || move != 0))
      return true;
  }
  return false;
}

/// Whether two elements lie `distance` apart in memory. An element is paired with itself only if
/// `counts_itself`.
bool has_elements_apart(const ConstTensor& tensor, int64_t distance, bool counts_itself) {
  std::array<Axis, max_rank> storage{};
  Axis* const axes = storage.data();
  int count = 0;
  for (const int dim : MemoryOrder(tensor.strides())) {
    const Axis axis{std::abs(tensor.strides()[dim]), tensor.shape()[dim] - 1};
    if (axis.steps != 0 && axis.stride != 0) axes[count++] = axis;
  }
  std::reverse(axes, axes + count);
  bool is_nested = true;
  for (int i = 1; i < count; ++i) {
    axes[i].reach_below = axes[i - 1].reach_below + axes[i - 1].stride * axes[i - 1].steps;
    is_nested = is_nested && axes[i].stride > axes[i].reach_below;
  }
  if (is_nested && distance == 0) return counts_itself;
  return can_cover(axes, count - 1, distance, counts_itself);
}

bool spans_intersect(const ConstTensor& a, const ConstTensor& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const auto starts_before_end = [](const ConstTensor& x, const ConstTensor& y) {
    const Span span = span_of(y);
    return std::less<>{}(address_at(x, span_of(x).first), address_at(y, span.first + span.length));
  };
  return starts_before_end(a, b) && starts_before_end(b, a);
}

}  // namespace

int64_t element_count(const Shape& shape) {
  constexpr int64_t limit = std::numeric_limits<int64_t>::max() / size_of(DType::complex128) / 2;
  int64_t count = 1;
  bool is_empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) throw ArgumentError(text("shape ", shape, " has a negative extent"));
    if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) || count > limit)
      throw ArgumentError(text("shape ", shape, " is too large"));
    is_empty = is_empty || extent == 0;
  }
  return is_empty ? 0 : count;
}

Shape filled_shape(int rank, int64_t value) {
  Shape shape;
  for (int dim = 0; dim < rank; ++dim) shape.push_back(value);
  return shape;
}

Shape row_major_strides(const Shape& shape) {
  element_count(shape);
  Shape strides = shape;
  int64_t stride = 1;
  for (int dim = shape.rank() - 1; dim >= 0; --dim) {
    strides[dim] = stride;
    stride *= std::max<int64_t>(shape[dim], 1);
  }
  return strides;
}

Shape coordinates(const Shape& shape, int64_t position) {
  Shape place = shape;
  for (int dim = shape.rank() - 1; dim >= 0; --dim) {
    place[dim] = position % shape[dim];
    position /= shape[dim];
  }
  return place;
}

bool is_row_major(const ConstTensor& tensor) {
  const Shape strides = row_major_strides(tensor.shape());
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    if (tensor.shape()[dim] > 1 && tensor.strides()[dim] != strides[dim]) return tensor.size() == 0;
  }
  return true;
}

MemoryOrder::MemoryOrder(const Shape& strides) : rank_(strides.rank()) {
  for (int dim = 0; dim < rank_; ++dim) {
    int place = dim;
    for (; place > 0 && std::abs(strides[dims_[place - 1]]) < std::abs(strides[dim]); --place)
      dims_[place] = dims_[place - 1];
    dims_[place] = dim;
  }
}

int64_t offset_at(const ConstTensor& tensor, int64_t position) {
  const Shape place = coordinates(tensor.shape(), position);
  int64_t offset = 0;
  for (int dim = 0; dim < tensor.rank(); ++dim) offset += place[dim] * tensor.strides()[dim];
  return offset;
}

Span span_of(const ConstTensor& tensor) {
  if (tensor.size() == 0) return {};
  Span span{0, 1};
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    const int64_t reach = (tensor.shape()[dim] - 1) * tensor.strides()[dim];
    span.first += std::min<int64_t>(reach, 0);
    span.length += std::abs(reach);
  }
  return span;
}

bool overlaps_itself(const ConstTensor& tensor) {
  if (tensor.size() == 0) return false;
  return without_broadcast(tensor).size() < tensor.size() || has_elements_apart(tensor, 0, false);
}

bool may_share_elements(const ConstTensor& a, const ConstTensor& b) {
  if (!spans_intersect(a, b)) return false;
  const int64_t size = a.element_bytes();
  const int64_t bytes = address_at(a, 0) - address_at(b, 0);
  const bool are_alike = a.shape() == b.shape() && a.strides() == b.strides() &&
                         size == b.element_bytes() && bytes % size == 0;
  return !are_alike || has_elements_apart(a, bytes / size, true);
}

std::optional<int64_t> flat_stride(const ConstTensor& tensor) {
  if (tensor.size() <= 1) return 1;
  int64_t stride = 0;
  int64_t inner = 1;
  for (int dim = tensor.rank() - 1; dim >= 0; --dim) {
    if (tensor.shape()[dim] == 1) continue;
    if (inner == 1) stride = tensor.strides()[dim];
    if (tensor.strides()[dim] != stride * inner) return std::nullopt;
    inner *= tensor.shape()[dim];
  }
  return stride;
}

ConstTensor without_broadcast(const ConstTensor& tensor) {
  Shape shape = tensor.shape();
  for (int dim = 0; dim < tensor.rank(); ++dim) {
    if (tensor.strides()[dim] == 0) shape[dim] = min(shape[dim], 1);
  }
  return restrided(tensor, shape, tensor.strides());
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.rank() < b.rank()) return broadcast_shapes(b, a);
  Shape shape = a;
  for (int dim = 0; dim < b.rank(); ++dim) {
    int64_t& extent = shape[dim + a.rank() - b.rank()];
    if (extent == 1) extent = b[dim];
    if (b[dim] != 1 && b[dim] != extent) return std::nullopt;
  }
  return shape;
}

std::optional<Shape> broadcast_strides(const Shape& extents, const Shape& strides,
                                       const Shape& shape) {
  Shape broadcast = filled_shape(shape.rank(), 0);
  for (int dim = 0; dim < extents.rank(); ++dim) {
    if (extents[dim] == 1) continue;
    const int target = dim + shape.rank() - extents.rank();
    if (target < 0 || shape[target] != extents[dim]) return std::nullopt;
    broadcast[target] = strides[dim];
  }
  return broadcast;
}

}  // namespace strew::detail
