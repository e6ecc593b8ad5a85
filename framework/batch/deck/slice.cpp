#include "framework/batch/deck/slice.hpp"

#include <algorithm>
#include <charconv>

#include "ops/core/layout.hpp"
#include "ops/core/text.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

using Kind = SliceItem::Kind;

/// The parts between separators, without the blanks around them.
std::vector<std::string_view> split(std::string_view whole, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= whole.size();) {
    const std::size_t end = std::min(whole.find(separator, start), whole.size());
    std::string_view part = whole.substr(start, end - start);
    part.remove_prefix(std::min(part.find_first_not_of(" \t"), part.size()));
    parts.push_back(part.substr(0, part.find_last_not_of(" \t") + 1));
    start = end + 1;
  }
  return parts;
}

std::optional<int64_t> parse_number(std::string_view digits) {
  if (digits.empty()) return std::nullopt;
  const bool has_plus = digits.starts_with('+') && !digits.starts_with("+-");
  const char* const last = digits.data() + digits.size();
  int64_t number = 0;
  const auto parsed = std::from_chars(digits.data() + (has_plus ? 1 : 0), last, number);
  if (parsed.ec != std::errc{} || parsed.ptr != last) {
    throw ArgumentError(text("'", digits, "' is not a 64-bit integer"));
  }
  return number;
}

SliceItem parse_item(std::string_view item) {
  if (item.empty()) throw ArgumentError("an entry is empty; write ':' for a whole dimension");
  if (item == "...") return {Kind::ellipsis};
  const auto fields = split(item, ':');
  if (fields.size() == 1) return {Kind::element, parse_number(item)};
  if (fields.size() > 3) throw ArgumentError(text("'", item, "' has more than start:stop:step"));
  const int64_t step = fields.size() == 3 ? parse_number(fields[2]).value_or(1) : 1;
  if (step == 0) throw ArgumentError(text("the step of '", item, "' is zero"));
  return {Kind::range, parse_number(fields[0]), parse_number(fields[1]), step};
}

int64_t ellipses(const Slice& slice) {
  return std::count_if(slice.begin(), slice.end(),
                       [](const SliceItem& item) { return item.kind == Kind::ellipsis; });
}

struct Steps {
  int64_t first;
  int64_t count;
};

Steps steps_of(const SliceItem& range, int64_t extent) {
  const bool rises = range.step > 0;
  const int64_t low = rises ? 0 : -1;
  const int64_t high = rises ? extent : extent - 1;
  const auto bound = [&](const std::optional<int64_t>& given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
  };
  const int64_t first = bound(range.start, rises ? low : high);
  const int64_t distance = bound(range.stop, rises ? high : low) - first;
  if (rises ? distance <= 0 : distance >= 0) return {0, 0};
  return {first, (distance - (rises ? 1 : -1)) / range.step + 1};
}

}  // namespace

Slice parse_slice(std::string_view subscript) {
  auto items = split(subscript, ',');
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  Slice slice;
  for (const std::string_view item : items) slice.push_back(parse_item(item));
  if (ellipses(slice) > 1) throw ArgumentError("there can be only one '...'");
  return slice;
}

Window sliced(const Window& window, const Slice& slice) {
  const int64_t named = std::ssize(slice) - ellipses(slice);
  if (named > window.shape.rank()) {
    throw ArgumentError(text("slice has ", named, " entries, but the shape is ", window.shape));
  }
  Shape shape;
  Shape strides;
  int64_t offset = 0;
  int dim = 0;
  const auto take_range = [&](const SliceItem& range) {
    const Steps steps = steps_of(range, window.shape[dim]);
    shape.push_back(steps.count);
    strides.push_back(window.strides[dim] * (steps.count > 1 ? range.step : 1));
    offset += steps.first * window.strides[dim++];
  };
  for (const SliceItem& item : slice) {
    if (item.kind == Kind::range) {
      take_range(item);
    } else if (item.kind == Kind::ellipsis) {
      for (int64_t i = named; i < window.shape.rank(); ++i) take_range({});
    } else {
      const int64_t extent = window.shape[dim];
      const int64_t place = item.start.value_or(0);
      if (place < -extent || place >= extent) {
        throw ArgumentError(text("slice entry ", place, " is out of range for dimension ", dim,
                                 " of extent ", extent));
      }
      offset += (place < 0 ? place + extent : place) * window.strides[dim++];
    }
  }
  while (dim < window.shape.rank()) take_range({});
  return {shape, strides, element_count(shape) > 0 ? window.offset + offset : 0};
}

Window permuted(const Window& window, const Shape& order) {
  const int rank = window.shape.rank();
  Shape dims;
  for (const int64_t dim : order) dims.push_back(dim < 0 ? dim + rank : dim);
  bool is_permutation = dims.rank() == rank;
  for (int dim = 0; dim < rank; ++dim) {
    is_permutation = is_permutation && std::count(dims.begin(), dims.end(), dim) == 1;
  }
  if (!is_permutation) {
    throw ArgumentError(
        text("permute ", order, " must name each dimension of the shape ", window.shape, " once"));
  }
  Window view{{}, {}, window.offset};
  for (const int64_t dim : dims) {
    view.shape.push_back(window.shape[static_cast<int>(dim)]);
    view.strides.push_back(window.strides[static_cast<int>(dim)]);
  }
  return view;
}

Window expanded(const Window& window, const Shape& shape) {
  const auto strides = broadcast_strides(window.shape, window.strides, shape);
  if (!strides || shape.rank() < window.shape.rank()) {
    throw ArgumentError(text("the shape ", window.shape, " does not expand to ", shape));
  }
  element_count(shape);
  return {shape, *strides, window.offset};
}

}  // namespace strew::detail
