#include "ops/selection/index_resolver.hpp"

#include <numeric>

#include "ops/core/host_tensor.hpp"
#include "ops/kernels/resolve/resolve.hpp"
#include "ops/selection/grouping.hpp"

namespace strew::detail {
namespace {

/// The range of a combined key. The key is an offset in the table, counted from the lowest offset
/// in units of the greatest common divisor of the indexed dimensions' strides.
struct KeySpace {
  int64_t unit = 0;
  int64_t lowest = 0;
  int64_t reach = 0;
  int64_t rows = 1;

  void add(int64_t extent, int64_t stride) {
    rows *= extent;
    if (extent <= 1) return;
    unit = std::gcd(unit, stride);
    lowest += min((extent - 1) * stride, 0);
    reach += std::abs((extent - 1) * stride);
  }
  [[nodiscard]] int64_t in_units(int64_t offset) const { return unit > 0 ? offset / unit : 0; }
  [[nodiscard]] int64_t extent() const { return rows > 0 ? in_units(reach) + 1 : 0; }
};

StridedLoop loop_over(const IndexedAxis& axis) {
  const ConstTensor index = without_broadcast(axis.index.values());
  StridedLoop loop;
  for (int dim = 0; dim < index.rank(); ++dim) {
    loop.push({index.shape()[dim], {.index = index.strides()[dim]}});
  }
  return loop;
}

}  // namespace

void report_bad_index(const Runtime& runtime, const IndexedAxis& axis, int64_t position,
                      Bounds bounds) {
  const ConstTensor index = without_broadcast(axis.index.values());
  Shape place = coordinates(index.shape(), position);
  if (place.rank() > 0) place[0] += axis.first_row;
  if (axis.component >= 0) place.push_back(axis.component);
  const Scalar value = fetch_element(runtime, index, position);
  const bool may_be_meant =
      bounds == Bounds::strict && axis.has_bounds_option && value.real() < axis.index.base();
  throw IndexError(
      text(axis.name, " has the value ", value, " at position ", position_text(place),
           ", which is out of range for ",
           axis.named_dim == IndexedAxis::flattened ? "the flattened input"
                                                    : text("dimension ", axis.named_dim),
           " of extent ", axis.extent, axis.index.base() == 1 ? ", counting from 1" : "",
           !may_be_meant ? ""
           : axis.index.base() == 1
               ? "; if it is padding, set bounds to skip"
               : "; set bounds to skip if it is padding, or to error if it counts from the end"));
}

IndexResolver::IndexResolver(Runtime& runtime, const Selection& selection,
                             const Shape& table_strides, std::optional<Bounds> bounds)
    : runtime_(runtime),
      selection_(selection),
      table_strides_(table_strides),
      bounds_(selection.plan ? Bounds::skip : bounds.value_or(selection.default_bounds)),
      bad_index_flag_(selection.plan ? nullptr : runtime.scratch_zero<int>()),
      are_checked_(selection.plan) {
  if (selection.plan) check_planned_bounds(selection.plan->bounds, bounds);
}

KeyReader IndexResolver::reader(const IndexedAxis& axis) const {
  const ConstTensor& index = axis.index.values();
  return {index.data(),
          axis.extent,
          bad_index_flag_,
          axis.index.base(),
          index.dtype(),
          bounds_,
          selection_.plan && !may_skip()};
}

/// The table dimensions that the axis indexes, merged where their strides allow. Its key is a
/// mixed-radix number with one digit for each. There is always at least one.
StridedLoop IndexResolver::digits_of(const IndexedAxis& axis) const {
  StridedLoop digits;
  for (int d = 0; d < table_strides_.rank(); ++d) {
    if (axis.dims.has(d)) digits.push({selection_.table_shape[d], {.table = table_strides_[d]}});
  }
  digits.rank = std::max(digits.rank, 1);
  return digits;
}

Shape IndexResolver::selection_strides() const {
  Shape strides;
  for (const int64_t dim : selection_.table_dims) {
    strides.push_back(dim == Selection::no_dim ? 0 : table_strides_[static_cast<int>(dim)]);
  }
  return strides;
}

bool IndexResolver::reads_in_place() const {
  return selection_.axes.size() == 1 && digits_of(selection_.axes.front()).rank == 1;
}

Keys IndexResolver::keys() const {
  if (!reads_in_place()) return combined(false);
  const IndexedAxis& axis = selection_.axes.front();
  return {reader(axis), axis.index_strides, selection_strides(),
          digits_of(axis).dims[0].step.table};
}

CombinedKeys IndexResolver::combined(bool absorb_slices) const {
  CombinedKeys keys{{.table_strides = selection_strides()}};
  KeySpace space;
  KeySum sum;
  Shape shape = selection_.shape;
  for (int dim = 0; dim < shape.rank(); ++dim) {
    if (selection_.table_dims[dim] != Selection::no_dim && !selection_.varies_along(dim))
      shape[dim] = 1;
    if (shape[dim] == 1) continue;
    if (absorb_slices && selection_.table_dims[dim] != Selection::no_dim) {
      space.add(shape[dim], keys.table_strides[dim]);
      sum.weights[sum.rank] = std::exchange(keys.table_strides[dim], 0);
    }
    KeyTerm* term = sum.term;
    for (const IndexedAxis& axis : selection_.axes)
      (term++)->strides[sum.rank] = axis.index_strides[dim];
    sum.extents[sum.rank++] = shape[dim];
  }
  if (sum.rank == 0) sum.extents[sum.rank++] = 1;

  int64_t digit_count = 0;
  for (const IndexedAxis& axis : selection_.axes) {
    const StridedLoop digits = digits_of(axis);
    sum.term[sum.terms].reader = reader(axis);
    sum.term[sum.terms++].digits = {digit_count, digit_count + digits.rank};
    for (int d = 0; d < digits.rank; ++d) {
      space.add(digits.dims[d].extent, digits.dims[d].step.table);
      sum.digit[digit_count++] = {digits.dims[d].extent, digits.dims[d].step.table};
    }
  }
  for (KeyDigit& digit : sum.digit) digit.weight = space.in_units(digit.weight);
  for (int64_t& weight : sum.weights) weight = space.in_units(weight);
  sum.origin = space.in_units(-space.lowest);

  keys.count = element_count(shape);
  keys.values =
      Positions::take(runtime_.workspace, keys.count, Positions::needs_64_bits(space.extent()));
  resolve(runtime_, sum, keys.values);
  if (keys.count == 0) validate();
  check_flag();
  are_checked_ = true;

  keys.reader = {keys.values.data,    space.extent(), nullptr,    0,
                 keys.values.dtype(), Bounds::skip,   !may_skip()};
  keys.index_strides = row_major_strides(shape);
  for (int dim = 0; dim < shape.rank(); ++dim) {
    if (shape[dim] == 1) keys.index_strides[dim] = 0;
  }
  keys.key_stride = space.unit;
  keys.origin = space.lowest;
  keys.every_key_is_a_row = space.extent() == space.rows;
  return keys;
}

bool IndexResolver::may_skip() const {
  return (selection_.plan ? selection_.plan->bounds : bounds_) == Bounds::skip;
}

bool IndexResolver::may_fail() const {
  if (are_checked_) return false;
  const auto is_empty = [](const IndexedAxis& axis) { return axis.extent == 0; };
  return bounds_ == Bounds::error || bounds_ == Bounds::strict ||
         (bounds_ != Bounds::skip &&
          std::any_of(selection_.axes.begin(), selection_.axes.end(), is_empty));
}

void IndexResolver::validate() const {
  if (!may_fail()) return;
  const IndexedAxis* culprit = nullptr;
  int64_t first = 0;
  for (const IndexedAxis& axis : selection_.axes) {
    const auto position = find_bad_index(runtime_, reader(axis), loop_over(axis));
    if (position && (culprit == nullptr || *position < first)) {
      culprit = &axis;
      first = *position;
      // The components of a tuple are interleaved in one operand, so a later component may have the
      // earlier bad index.
      if (axis.component < 0) break;
    }
  }
  if (culprit != nullptr) report_bad_index(runtime_, *culprit, first, bounds_);
}

const int* IndexResolver::launch_index_check() const {
  if (!may_fail()) return nullptr;
  for (const IndexedAxis& axis : selection_.axes)
    flag_bad_index(runtime_, reader(axis), loop_over(axis));
  return bad_index_flag_;
}

void IndexResolver::check_flag() const {
  if (may_fail() && runtime_.fetch(bad_index_flag_) != 0) validate();
}

int64_t IndexResolver::index_bytes() const {
  int64_t bytes = 0;
  for (const IndexedAxis& axis : selection_.axes) {
    const ConstTensor& index = axis.index.values();
    bytes += without_broadcast(index).size() * size_of(index.dtype());
  }
  return bytes;
}

}  // namespace strew::detail
