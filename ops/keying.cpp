#include "ops/keying.hpp"

#include <limits>
#include <numeric>

#include "framework/core/host_tensor.hpp"
#include "ops/kernels/resolve.hpp"

namespace strew::detail {
namespace {

/// The table dimensions that a combined key stands for. The key is an offset in the table,
/// counted from the lowest one in units of the strides' greatest common divisor.
struct KeySpace {
  int64_t unit = 0;
  int64_t lowest = 0;
  int64_t reach = 0;
  int64_t rows = 1;

  void add(int64_t extent, int64_t stride) {
    rows *= extent;
    if (extent <= 1) return;
    unit = std::gcd(unit, stride);
    lowest += lesser((extent - 1) * stride, 0);
    reach += std::abs((extent - 1) * stride);
  }
  [[nodiscard]] int64_t in_units(int64_t offset) const { return unit > 0 ? offset / unit : 0; }
  [[nodiscard]] int64_t extent() const { return rows > 0 ? in_units(reach) + 1 : 0; }
};

[[noreturn]] void report(const Runtime& runtime, const IndexedAxis& axis, int64_t position) {
  const ConstTensor index = without_repeats(axis.index.values());
  int64_t bits = 0;
  runtime.copy(&bits, Memory::host, address_at(index, offset_at(index, position)), kernel_memory,
               size_of(index.dtype()));
  throw IndexError(text(axis.name, " has the value ", load_element(index.dtype(), &bits),
                        " at position ", position_text(index.shape(), position),
                        ", which is out of range for dimension ", axis.dim, " of extent ",
                        axis.extent, axis.index.base() == 1 ? ", counting from 1" : ""));
}

}  // namespace

Keying::Keying(Runtime& runtime, const Selection& selection, Bounds bounds)
    : runtime_(runtime), selection_(selection), bounds_(bounds), fault_(runtime.scratch_value(0)) {}

KeyReader Keying::reader(const IndexedAxis& axis) const {
  const ConstTensor& index = axis.index.values();
  return {index.data(), axis.extent, fault_, axis.index.base(), index.dtype(), bounds_};
}

bool Keying::varies_along(int dim) const {
  return std::any_of(selection_.axes.begin(), selection_.axes.end(),
                     [&](const IndexedAxis& axis) { return axis.index_strides[dim] != 0; });
}

Keys Keying::keys() const {
  if (selection_.axes.size() != 1) return combined(false);
  const IndexedAxis& axis = selection_.axes.front();
  return {reader(axis), axis.index_strides, selection_.table_strides, axis.stride};
}

Keys Keying::combined(bool absorb_slices) const {
  Keys keys{.table_strides = selection_.table_strides};
  KeySpace space;
  KeySum sum;
  Shape shape = selection_.shape;
  for (int dim = 0; dim < shape.rank(); ++dim) {
    if (keys.table_strides[dim] != 0 && !varies_along(dim)) shape[dim] = 1;
    if (shape[dim] == 1) continue;
    if (absorb_slices) {
      space.add(shape[dim], keys.table_strides[dim]);
      sum.weights[sum.rank] = std::exchange(keys.table_strides[dim], 0);
    }
    KeyTerm* term = sum.term;
    for (const IndexedAxis& axis : selection_.axes)
      (term++)->strides[sum.rank] = axis.index_strides[dim];
    sum.extents[sum.rank++] = shape[dim];
  }
  if (sum.rank == 0) sum.extents[sum.rank++] = 1;

  for (const IndexedAxis& axis : selection_.axes) space.add(axis.extent, axis.stride);
  for (const IndexedAxis& axis : selection_.axes) {
    sum.term[sum.terms].reader = reader(axis);
    sum.term[sum.terms++].weight = space.in_units(axis.stride);
  }
  for (int64_t& weight : sum.weights) weight = space.in_units(weight);
  sum.origin = space.in_units(-space.lowest);

  const bool wide = space.extent() >= std::numeric_limits<std::uint32_t>::max();
  const Positions values = Positions::take(runtime_.workspace, element_count(shape), wide);
  resolve(runtime_, sum, values);
  check_flag();
  are_checked_ = true;

  keys.reader = {values.data, space.extent(), fault_, 0, values.dtype(), Bounds::skip};
  keys.index_strides = row_major_strides(shape);
  for (int dim = 0; dim < shape.rank(); ++dim) {
    if (shape[dim] == 1) keys.index_strides[dim] = 0;
  }
  keys.key_stride = space.unit;
  keys.origin = space.lowest;
  keys.every_key_is_a_row = space.extent() == space.rows;
  return keys;
}

bool Keying::may_fail() const {
  if (are_checked_) return false;
  const auto is_empty = [](const IndexedAxis& axis) { return axis.extent == 0; };
  return bounds_ == Bounds::error ||
         (bounds_ != Bounds::skip &&
          std::any_of(selection_.axes.begin(), selection_.axes.end(), is_empty));
}

void Keying::validate() const {
  if (!may_fail()) return;
  for (const IndexedAxis& axis : selection_.axes) {
    const ConstTensor index = without_repeats(axis.index.values());
    Walk walk;
    for (int dim = 0; dim < index.rank(); ++dim) {
      walk.push({index.shape()[dim], {.index = index.strides()[dim]}});
    }
    if (const auto position = find_bad_index(runtime_, reader(axis), walk)) {
      report(runtime_, axis, *position);
    }
  }
}

void Keying::check_flag() const {
  if (runtime_.fetch(fault_) != 0) validate();
}

int64_t Keying::index_bytes() const {
  int64_t bytes = 0;
  for (const IndexedAxis& axis : selection_.axes) {
    const ConstTensor& index = axis.index.values();
    bytes += without_repeats(index).size() * size_of(index.dtype());
  }
  return bytes;
}

}  // namespace strew::detail
