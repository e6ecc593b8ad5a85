#include "framework/io/array/dataspace.hpp"

#include <numeric>

#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

/// Restates contiguous coordinates as stride 1 and block 1.
AxisSelection simplified(AxisSelection axis) {
  if (axis.size > axis.block && axis.stride != axis.block) return axis;
  return {axis.start, 1, 1, axis.size};
}

}  // namespace

Extents extents_of_space(hid_t space) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  Extents extents(H5S_MAX_RANK);
  const int rank = H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  if (rank < 0) throw DataError(text("cannot read a shape: ", hdf5_cause()));
  extents.resize(static_cast<std::size_t>(rank));
  return extents;
}

Shape shape_of(const DatasetSource& source, const Extents& extents) {
  Shape shape;
  try {
    for (const hsize_t extent : extents) shape.push_back(static_cast<int64_t>(extent));
    element_count(shape);
  } catch (const ArgumentError& error) {
    throw DatasetError(source, error.what());
  }
  return shape;
}

Handle space_of(const Shape& extents) {
  return Handle(H5Screate_simple(extents.rank(), extents_of(extents).data(), nullptr));
}

Handle space_with(const Shape& extents, const Box& box) {
  Handle space = space_of(extents);
  if (extents.rank() > 0) {
    H5Sselect_hyperslab(*space, H5S_SELECT_SET, extents_of(box.start).data(), nullptr,
                        extents_of(box.count).data(), nullptr);
  }
  return space;
}

Box bounds_of(const DatasetSource& source, hid_t selection) {
  Extents first(static_cast<std::size_t>(H5Sget_simple_extent_ndims(selection)));
  Extents last = first;
  H5Sget_select_bounds(selection, first.data(), last.data());
  Box box{shape_of(source, first), {}, shape_of(source, last)};
  box.step = filled_shape(box.start.rank(), 1);
  for (int dim = 0; dim < box.start.rank(); ++dim) box.count[dim] += 1 - box.start[dim];
  return box;
}

Handle part_within(const Box& box, hid_t selection) {
  Handle part(H5Scopy(selection));
  if (box.start.rank() > 0) {
    H5Sselect_hyperslab(*part, H5S_SELECT_AND, extents_of(box.start).data(), nullptr,
                        extents_of(box.count).data(), nullptr);
  }
  return part;
}

Handle relative_to(const Box& box, hid_t selection) {
  Handle moved(H5Scopy(selection));
  H5Sselect_adjust(*moved, std::vector<hssize_t>(box.start.begin(), box.start.end()).data());
  Handle space = space_of(box.count);
  H5Sselect_copy(*space, *moved);
  return space;
}

int64_t AxisSelection::size_within(int64_t extent) const {
  const int64_t length = max(extent - start, 0);
  return length / stride * block + min(length % stride, block);
}

RegularSelection everything_in(const Shape& extents) {
  RegularSelection all;
  for (const int64_t extent : extents) all.push_back({0, 1, 1, extent});
  return all;
}

std::optional<RegularSelection> as_hyperslab(hid_t selection) {
  if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
      H5Sis_regular_hyperslab(selection) <= 0) {
    return std::nullopt;
  }
  Extents start(static_cast<std::size_t>(H5Sget_simple_extent_ndims(selection)));
  Extents stride = start;
  Extents count = start;
  Extents block = start;
  H5Sget_regular_hyperslab(selection, start.data(), stride.data(), count.data(), block.data());
  RegularSelection axes;
  for (std::size_t dim = 0; dim < start.size(); ++dim) {
    const auto of = [&](const Extents& values) { return static_cast<int64_t>(values[dim]); };
    const bool is_unlimited = count[dim] == H5S_UNLIMITED || block[dim] == H5S_UNLIMITED;
    const int64_t size = is_unlimited ? AxisSelection::unlimited : of(count) * of(block);
    const int64_t length = count[dim] == 1 ? 1 : max(of(block), 1);
    axes.push_back({of(start), count[dim] == 1 ? 1 : max(of(stride), length), length, size});
  }
  return axes;
}

Handle space_with(const Shape& extents, const RegularSelection& selection) {
  Handle space = space_of(extents);
  if (selection.empty()) return space;
  Extents start;
  Extents stride;
  Extents count;
  Extents block;
  Extents length;
  for (const AxisSelection& axis : selection) {
    start.push_back(static_cast<hsize_t>(axis.start));
    stride.push_back(static_cast<hsize_t>(axis.stride));
    count.push_back(static_cast<hsize_t>(divide_up(axis.size, axis.block)));
    block.push_back(static_cast<hsize_t>(axis.block));
    length.push_back(static_cast<hsize_t>(axis.end() - axis.start));
  }
  H5Sselect_hyperslab(*space, H5S_SELECT_SET, start.data(), stride.data(), count.data(),
                      block.data());
  H5Sselect_hyperslab(*space, H5S_SELECT_AND, start.data(), nullptr, length.data(), nullptr);
  return space;
}

std::vector<AxisRun> paired(AxisSelection from, AxisSelection to) {
  from = simplified(from);
  to = simplified(to);
  const int64_t size = from.size;
  std::vector<AxisRun> runs;
  const auto add = [&](int64_t first, int64_t step, int64_t count) {
    const auto distance = [&](const AxisSelection& axis) {
      return axis.coordinate(first + step) - axis.coordinate(first);
    };
    runs.push_back(
        {from.coordinate(first), distance(from), to.coordinate(first), distance(to), count});
  };
  // Use few runs: with many short blocks, a run takes one coordinate of each block, and with few
  // long blocks, it takes a whole block.
  const int64_t longer = max(from.block, to.block);
  const int64_t blocks_per_period = min(from.block, to.block) / std::gcd(from.block, to.block);
  if (blocks_per_period <= size / longer / longer) {
    const int64_t period = blocks_per_period * longer;
    for (int64_t phase = 0; phase < period; ++phase)
      add(phase, period, divide_up(size - phase, period));
    return runs;
  }
  for (int64_t first = 0; first < size; first += runs.back().count) {
    const auto left_in = [&](const AxisSelection& axis) {
      return axis.block > 1 ? min(axis.block - first % axis.block, size - first) : size - first;
    };
    add(first, 1, min(left_in(from), left_in(to)));
  }
  return runs;
}

}  // namespace strew::detail
