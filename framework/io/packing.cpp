#include "framework/io/packing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "framework/core/host_tensor.hpp"
#include "framework/core/memory.hpp"
#include "framework/core/names.hpp"
#include "framework/core/visit_type.hpp"
#include "framework/io/attributes.hpp"
#include "framework/io/stored_array.hpp"

namespace strew::detail {
namespace {

/// Calls visit(offset, value, is_missing) for each element of a real type.
template <class Visit>
void for_each_value(const ConstTensor& stored, const std::vector<std::byte>& missing,
                    const Visit& visit) {
  visit_type(stored.dtype(), [&]<class T>(T /*tag*/) {
    if constexpr (!is_complex(dtype_of<T>())) {
      const auto value_at = [](const void* data, int64_t offset) {
        T element{};
        copy_bytes(&element, static_cast<const T*>(data) + offset, bytes_of<T>);
        return arithmetic(element);
      };
      const int64_t markers = std::ssize(missing) / bytes_of<T>;
      for_each_element(stored, [&](int64_t /*position*/, int64_t offset) {
        const auto value = value_at(stored.data(), offset);
        bool is_missing = false;
        for (int64_t i = 0; i < markers; ++i) is_missing |= value == value_at(missing.data(), i);
        visit(offset, value, is_missing);
      });
    }
  });
}

}  // namespace

Packing::Packing(const StoredArray& array, DType dtype) : dtype_(dtype) {
  const auto attribute = [&](const char* name, bool is_list) -> std::optional<NumericAttribute> {
    if (!has_attribute(array.dataset(), name)) return std::nullopt;
    auto numbers = numeric_attribute(array.dataset(), name);
    description_ += text(description_.empty() ? "" : ", ", name, " =");
    if (!numbers) description_ += text(" '", text_attribute(array.dataset(), name), '\'');
    for (const Scalar& value : numbers ? numbers->values : std::vector<Scalar>{})
      description_ += text(' ', value);
    if (numbers && !is_complex(numbers->dtype) && (is_list || numbers->values.size() == 1))
      return numbers;
    fault_ = text("its attribute ", name, " is not a real number");
    return std::nullopt;
  };
  const auto scale = attribute("scale_factor", false);
  const auto offset = attribute("add_offset", false);
  if (scale) scale_ = scale->values.front().real();
  if (offset) offset_ = offset->values.front().real();
  has_float32_attributes_ = (scale || offset) && (!scale || scale->dtype == DType::float32) &&
                            (!offset || offset->dtype == DType::float32);

  for (const char* const name : {"_FillValue", "missing_value"}) {
    const auto markers = attribute(name, true);
    if (!markers) continue;
    for (const Scalar& marker : markers->values) {
      // Under _Unsigned, a marker is written in the stored type or in the one that is meant.
      std::byte element[max_word_bytes];
      const auto fits = [&](DType type) {
        return store_element(type, element, marker) &&
               std::isinf(load_element(type, element).real()) == std::isinf(marker.real());
      };
      if (!std::isnan(marker.real()) && (fits(dtype) || fits(array.type().dtype)))
        missing_.insert(missing_.end(), element, element + size_of(dtype));
    }
  }
}

bool Packing::changes(const ConstTensor& stored) const {
  if (stored.size() == 0) return false;
  bool found = !fault_.empty() || scale_.value_or(1) != 1 || offset_.value_or(0) != 0;
  if (found || missing_.empty()) return found;
  for_each_value(without_broadcast(stored), missing_,
                 [&](int64_t /*offset*/, auto /*value*/, bool is_missing) { found |= is_missing; });
  return found;
}

DType Packing::decoded_type() const {
  if (is_complex(dtype_)) reject("cannot decode it: it is ", name_of(dtype_));
  if (!fault_.empty()) reject("cannot decode it: ", fault_);
  return dtype_ == DType::float32 || has_float32_attributes_ ? DType::float32 : DType::float64;
}

ConstTensor Packing::decoded(const ConstTensor& stored) const {
  Tensor result =
      allocate_like("strew::decoded", meta_tensor(decoded_type(), stored.shape(), stored.strides()),
                    Memory::host);
  const auto decode_to = [&]<class Real>(Real* values) {
    const auto scale = static_cast<Real>(scale_.value_or(1));
    const auto offset = static_cast<Real>(offset_.value_or(-0.0L));  // adding +0 would change -0
    for_each_value(stored, missing_, [&](int64_t at, auto value, bool is_missing) {
      values[at] = is_missing ? std::numeric_limits<Real>::quiet_NaN()
                              : static_cast<Real>(value) * scale + offset;
    });
  };
  if (result.dtype() == DType::float32) {
    decode_to(static_cast<float*>(result.data()));
  } else {
    decode_to(static_cast<double*>(result.data()));
  }
  return result;
}

}  // namespace strew::detail
