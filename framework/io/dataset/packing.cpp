#include "framework/io/dataset/packing.hpp"

#include <cmath>
#include <limits>

#include "framework/io/dataset/netcdf.hpp"
#include "framework/io/hdf5/attributes.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/core/memory.hpp"
#include "ops/core/names.hpp"
#include "ops/core/visit_type.hpp"

namespace strew::detail {
namespace {

/// Calls work(value_at) if the type is real. value_at(data, offset) gives an element as a number.
template <class Work>
void with_real_type(DType dtype, const Work& work) {
  visit_type(dtype, [&]<class T>(T /*tag*/) {
    if constexpr (!is_complex(dtype_of<T>())) {
      work([](const void* data, int64_t offset) {
        T element{};
        copy_bytes(&element, static_cast<const T*>(data) + offset, bytes_of<T>);
        return arithmetic(element);
      });
    }
  });
}

/// Empty unless the attribute holds real numbers.
std::vector<Scalar> real_numbers(const StoredArray& array, const char* name) {
  const auto numbers = numeric_attribute(array.dataset(), name);
  return numbers && !is_complex(numbers->dtype) ? numbers->values : std::vector<Scalar>{};
}

std::string description_of_attributes(hid_t dataset) {
  std::string list;
  for (const char* const name : {"scale_factor", "add_offset", "_FillValue", "missing_value"}) {
    if (!has_attribute(dataset, name)) continue;
    list += text(list.empty() ? "" : ", ", name, " =");
    const auto numbers = numeric_attribute(dataset, name);
    if (!numbers) list += text(" '", text_attribute(dataset, name), '\'');
    for (const Scalar& value : numbers ? numbers->values : std::vector<Scalar>{})
      list += text(' ', value);
  }
  return list;
}

template <class Real>
void unpack(Real* values, const ConstTensor& stored, Real scale, Real offset) {
  with_real_type(stored.dtype(), [&](const auto& value_at) {
    for_each_element(stored, [&](int64_t /*position*/, int64_t at) {
      values[at] = static_cast<Real>(value_at(stored.data(), at)) * scale + offset;
    });
  });
}

}  // namespace

Packing::Packing(const StoredArray& array, DType dtype)
    : dtype_(dtype), description_(description_of_attributes(array.dataset())) {
  if (dtype_ == DType::boolean) return;
  read_scale(array);
  read_markers(array);
  read_valid_range(array);
  if (is_complex(dtype_) && (rescales() || can_have_missing()))
    fault_ = text("it is ", name_of(dtype_));
}

void Packing::read_scale(const StoredArray& array) {
  bool has_wider_attribute = false;
  const auto number = [&](const char* name) -> std::optional<long double> {
    const auto numbers = numeric_attribute(array.dataset(), name);
    if (!numbers) return std::nullopt;
    if (is_complex(numbers->dtype) || numbers->values.size() > 1)
      fault_ = text("its attribute ", name, " is not one real number");
    has_wider_attribute |= numbers->dtype != DType::float32;
    return numbers->values.front().real();
  };
  scale_ = number("scale_factor");
  offset_ = number("add_offset");
  has_float32_attributes_ = is_packed() && !has_wider_attribute;
}

/// An attribute's value in the data's type; nothing if it does not fit. With _Unsigned, the
/// attribute may have either the signed or the unsigned type.
std::optional<Scalar> Packing::as_stored(const StoredArray& array, const Scalar& value) const {
  std::byte element[max_word_bytes]{};
  const auto fits = [&](DType type) {
    return store_element(type, element, value) &&
           std::isinf(load_element(type, element).real()) == std::isinf(value.real());
  };
  if (std::isnan(value.real()) || !(fits(dtype_) || fits(array.type().dtype))) return std::nullopt;
  return load_element(dtype_, element);
}

void Packing::read_markers(const StoredArray& array) {
  const auto add = [&](const Scalar& marker, const char* cause) {
    marks_with_nan_ |= std::isnan(marker.real());
    if (const auto value = as_stored(array, marker))
      rules_.push_back({Rule::Test::equals, *value, cause});
  };
  const std::vector<Scalar> fills = real_numbers(array, "_FillValue");
  for (const Scalar& marker : fills) add(marker, "its _FillValue");
  for (const Scalar& marker : real_numbers(array, "missing_value"))
    add(marker, "its missing_value");
  named_markers_ = rules_.size();
  if (const auto marker = fills.empty() ? netcdf_default_marker(array) : std::nullopt)
    add(*marker, "netCDF's default _FillValue");
}

void Packing::read_valid_range(const StoredArray& array) {
  const auto limits = [&](const char* name, std::size_t count) {
    std::vector<Scalar> values = real_numbers(array, name);
    for (Scalar& value : values) {
      const auto stored = as_stored(array, value);
      if (!stored) return std::vector<Scalar>{};
      value = *stored;
    }
    return values.size() == count ? values : std::vector<Scalar>{};
  };
  if (const auto range = limits("valid_range", 2); !range.empty()) {
    rules_.push_back({Rule::Test::is_below, range.front(), "outside its valid_range"});
    rules_.push_back({Rule::Test::is_above, range.back(), "outside its valid_range"});
    return;
  }
  for (const Scalar& least : limits("valid_min", 1))
    rules_.push_back({Rule::Test::is_below, least, "below its valid_min"});
  for (const Scalar& most : limits("valid_max", 1))
    rules_.push_back({Rule::Test::is_above, most, "above its valid_max"});
}

/// Calls visit(position, offset, rule), rule by rule.
template <class Visit>
void Packing::for_each_missing(const ConstTensor& stored, const Visit& visit) const {
  with_real_type(dtype_, [&](const auto& value_at) {
    const void* const data = stored.data();
    for (const Rule& rule : rules_) {
      const auto limit = static_cast<decltype(value_at(data, 0))>(rule.value.real());
      const Rule::Test test = rule.test;
      for_each_element(stored, [&](int64_t position, int64_t at) {
        const auto value = value_at(data, at);
        if (test == Rule::Test::equals     ? value == limit
            : test == Rule::Test::is_below ? value < limit
                                           : value > limit) {
          visit(position, at, rule);
        }
      });
    }
  });
}

bool Packing::has_missing(const ConstTensor& stored) const {
  bool found = false;
  for_each_missing(stored, [&](int64_t, int64_t, const Rule&) { found = true; });
  return found;
}

ConstTensor Packing::missing_among(const ConstTensor& stored) const {
  Tensor mask = allocate("strew::missing", DType::boolean, stored.shape());
  bool* const flags = static_cast<bool*>(mask.data());
  std::fill_n(flags, mask.size(), false);
  for_each_missing(stored, [&](int64_t position, int64_t, const Rule&) { flags[position] = true; });
  return mask;
}

DType Packing::decoded_type(Decoding decoding) const {
  if (decoding == Decoding::stored) return dtype_;
  if (!fault_.empty() || (decoding == Decoding::floats && is_complex(dtype_))) {
    reject("cannot decode it: ", fault_.empty() ? text("it is ", name_of(dtype_)) : fault_,
           "; decode = false reads it as stored");
  }
  if (is_complex(dtype_)) return dtype_;
  if (decoding == Decoding::floats || is_packed() || (is_real_float(dtype_) && can_have_missing()))
    return dtype_ == DType::float32 || has_float32_attributes_ ? DType::float32 : DType::float64;
  const bool lacks_a_sign = is_integer(dtype_) && !is_signed_integer(dtype_);
  return decoding == Decoding::padding && can_have_missing() && lacks_a_sign ? DType::int64
                                                                             : dtype_;
}

Tensor Packing::decoded(const Tensor& stored, Decoding decoding, const Box& box) const {
  const DType dtype = decoded_type(decoding);
  if (decoding == Decoding::stored || is_complex(dtype)) return stored;
  Tensor result = stored;
  if (dtype != dtype_ || is_packed()) {
    result = allocate_like("strew::decoded", meta_tensor(dtype, stored.shape(), stored.strides()),
                           Memory::host);
    const auto unpack_as = [&]<class T>(T /*tag*/) {  // adding +0 would change -0
      unpack(static_cast<T*>(result.data()), stored, static_cast<T>(scale_.value_or(1)),
             static_cast<T>(offset_.value_or(-0.0L)));
    };
    dtype == DType::float32   ? unpack_as(float{})
    : dtype == DType::float64 ? unpack_as(double{})
                              : unpack_as(int64_t{});
  }

  const bool pads = decoding == Decoding::padding;
  std::byte mark[max_word_bytes];
  const bool has_mark =
      (pads || is_real_float(dtype)) &&
      store_element(dtype, mark, pads ? -1 : std::numeric_limits<double>::quiet_NaN());
  const auto mark_at = [&, size = size_of(dtype)](int64_t at) {
    copy_bytes(static_cast<std::byte*>(result.data()) + at * size, mark, size);
  };
  for_each_missing(stored, [&](int64_t position, int64_t at, const Rule& rule) {
    if (has_mark) return mark_at(at);
    Shape place = coordinates(stored.shape(), position);
    for (int d = 0; d < place.rank(); ++d) place[d] = box.start[d] + place[d] * box.step[d];
    reject("the integer ", load_element(dtype_, address_at(stored, at)), " at position ",
           position_text(place), " is ", rule.cause,
           ", and so is missing; decode = true makes it NaN, decode = false keeps it as stored, "
           "and an index with bounds = skip takes it for padding");
  });
  if (pads && marks_with_nan_ && is_real_float(dtype_)) {
    for_each_element(result, [&](int64_t /*position*/, int64_t at) {
      if (std::isnan(load_element(dtype, address_at(result, at)).real())) mark_at(at);
    });
  }
  return result;
}

}  // namespace strew::detail
