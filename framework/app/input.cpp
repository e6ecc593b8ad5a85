#include "strew/app/input.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "framework/io/dataset/dataset.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/core/memory.hpp"
#include "ops/core/names.hpp"

namespace strew::app {

using namespace detail;

namespace {

bool fits(const Shape& shape, const Shape& wanted) {
  return std::equal(shape.begin(), shape.end(), wanted.begin(), wanted.end(),
                    [](int64_t has, int64_t needs) { return needs == any_extent || has == needs; });
}

/// The views of a dataset to try, in order: as stored, transposed, and flattened to a vector.
std::vector<Window> candidate_views(const Shape& shape) {
  std::vector<Window> views{Window::onto(shape)};
  if (shape.rank() != 2) return views;
  views.push_back({{shape[1], shape[0]}, {1, shape[1]}});
  if (shape[0] == 1 || shape[1] == 1) views.push_back(Window::onto({shape[0] * shape[1]}));
  return views;
}

std::string wanted_text(const Shape& wanted) {
  std::string extents;
  for (const int64_t extent : wanted)
    extents += detail::text(extents.empty() ? "" : ", ",
                            extent == any_extent ? "any" : detail::text(extent));
  return '[' + extents + ']';
}

}  // namespace

void Input::reject(const std::string& why) const {
  throw DataError(detail::text(flag_, place_.empty() ? "" : " ", place_, ": ", why));
}

ConstTensor Input::read(DType dtype, const Shape& wanted) const {
  if (place_.empty()) throw DeckError(flag_ + " must be given");
  const Dataset dataset(DatasetSource::parse(place_));
  const Shape& shape = dataset.shape();
  const std::vector<Window> views = candidate_views(shape);
  const auto view = std::find_if(views.begin(), views.end(),
                                 [&](const Window& one) { return fits(one.shape, wanted); });
  if (view == views.end())
    reject(detail::text("it has shape ", shape, ", but must have ", wanted_text(wanted)));
  if (element_count(shape) == 0) reject("it is empty");
  if (*std::max_element(shape.begin(), shape.end()) > INT_MAX)
    reject(detail::text("it has shape ", shape, ", but this program counts only to ", INT_MAX));

  ConstTensor values = dataset.read(Window::onto(shape), Decoding::usual);
  try {
    values = converted(values, dtype);
  } catch (const ArgumentError& error) {
    reject(error.what());
  }
  for (int64_t i = 0; is_real_float(dtype) && i < values.size(); ++i) {
    if (!std::isfinite(load_element(dtype, address_at(values, i)).real())) {
      reject(detail::text("the value at position ", position_text(shape, i), " is no finite ",
                          name_of(dtype),
                          dataset.packing().can_have_missing() ? ", or is marked as missing" : ""));
    }
  }
  return packed(apply_window(values, *view));
}

ConstTensor Input::read_indices(const Shape& wanted, int base, int extent) const {
  const ConstTensor given = read(DType::int32, wanted);
  Tensor indices = allocate("strew::indices", DType::int32, given.shape());
  for (int64_t i = 0; i < given.size(); ++i) {
    const int value = static_cast<const int*>(given.data())[i];
    if (value < base || value - base >= extent) {
      reject(detail::text("the value ", value, " at position ", position_text(given.shape(), i),
                          " is not from ", base, " to ", int64_t{base} + extent - 1));
    }
    static_cast<int*>(indices.data())[i] = value - base;
  }
  return indices;
}

}  // namespace strew::app
