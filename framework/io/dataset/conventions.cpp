#include "framework/io/dataset/conventions.hpp"

#include <algorithm>
#include <regex>

#include "framework/io/array/dataspace.hpp"
#include "framework/io/dataset/dataset.hpp"
#include "framework/io/dataset/netcdf.hpp"
#include "framework/io/hdf5/attributes.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

[[noreturn]] void refuse_as_not_numeric(const StoredArray& array, const std::string& why) {
  throw DatasetError(array.source(), why, DatasetError::Kind::not_numeric);
}

/// MATLAB stores the dimensions of an empty array in place of its values.
std::optional<Meaning> matlab_empty(const StoredArray& array) {
  const auto flag = numeric_attribute(array.dataset(), "MATLAB_empty");
  if (!flag || flag->values.front().real() == 0) return std::nullopt;
  const std::string name = text_attribute(array.dataset(), "MATLAB_class");
  const auto dtype = name == "double" || name == "canonical empty" ? DType::float64
                     : name == "single"                            ? DType::float32
                     : name == "logical"                           ? DType::boolean
                     : name == "char"                              ? DType::uint16
                                                                   : type_named(name);
  if (!dtype) refuse_as_not_numeric(array, "it is an empty MATLAB array of the class " + name);
  Extents extents(static_cast<std::size_t>(min(element_count(array.extents()), max_rank + 1)));
  if (std::ssize(extents) > max_rank ||
      H5Dread(array.dataset(), H5T_NATIVE_HSIZE, H5S_ALL, H5S_ALL, H5P_DEFAULT, extents.data()) <
          0 ||
      std::count(extents.begin(), extents.end(), 0) == 0) {
    throw DatasetError(array.source(), "MATLAB_empty marks it, but it holds no empty shape");
  }
  std::reverse(extents.begin(), extents.end());  // as with every other MATLAB array
  return Meaning{*dtype, shape_of(array.source(), extents)};
}

/// The integers of a tuple that Python has pickled as text: "(I0\nI3\ntp0\n.".
Extents pickled_integers(const std::string& pickle) {
  Extents values;
  std::istringstream lines(pickle);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t at = line.find_first_not_of('(');
    if (at != std::string::npos && (line[at] == 'I' || line[at] == 'L'))
      values.push_back(std::strtoull(line.c_str() + at + 1, nullptr, 10));
  }
  return values;
}

/// pandas stores one arbitrary element in place of an empty array.
std::optional<Meaning> pandas_empty(const StoredArray& array) {
  const std::string name = text_attribute(array.dataset(), "value_type");
  if (name.empty()) return std::nullopt;
  Extents extents = pickled_integers(text_attribute(array.dataset(), "shape"));
  if (const auto numbers = numeric_attribute(array.dataset(), "shape")) {
    for (const Scalar& extent : numbers->values)
      extents.push_back(
          extent.real() > 0 && extent.real() < 0x1p62L ? static_cast<hsize_t>(extent.real()) : 0);
  }
  if (std::count(extents.begin(), extents.end(), 0) == 0) return std::nullopt;
  const bool is_time = name.starts_with("datetime64") || name.starts_with("timedelta64");
  const auto dtype = is_time ? DType::int64 : type_named(name);
  if (!dtype) refuse_as_not_numeric(array, "it is an empty pandas array of the type " + name);
  std::reverse(extents.begin(), extents.end());  // pandas transposes all that it does store
  return Meaning{*dtype, shape_of(array.source(), extents)};
}

bool is_marked_as_bool(const StoredArray& array) {
  const hid_t dataset = array.dataset();
  if (text_attribute(dataset, "MATLAB_class") == "logical") return true;
  if (text_attribute(dataset, "dtype") == "bool") return true;  // xarray
  return array.type().is_bit_field && (has_attribute(dataset, "CLASS") ||
                                       file_has_attribute(dataset, "PYTABLES_FORMAT_VERSION"));
}

DType meant_type(const StoredArray& array) {
  const DType stored = array.type().dtype;
  if (!is_integer(stored)) return stored;
  if (size_of(stored) == 1 && is_marked_as_bool(array)) return DType::boolean;
  const std::string is_unsigned = lower_case(text_attribute(array.dataset(), "_Unsigned"));
  if (is_unsigned != "true" && is_unsigned != "false") return stored;
  return integer_type(size_of(stored), is_unsigned == "false");
}

}  // namespace

Meaning meaning_of(const StoredArray& array) {
  if (is_bare_dimension(array.dataset())) {
    // netCDF renames a variable that has the name of a dimension, unless it is its coordinate.
    std::string renamed = array.source().dataset;
    renamed.insert(renamed.rfind('/') + 1, "_nc4_non_coord_");
    refuse_as_not_numeric(
        array, H5Lexists(array.dataset(), renamed.c_str(), H5P_DEFAULT) > 0
                   ? "it is a netCDF dimension; the variable of that name is stored as " + renamed
                   : "it is a netCDF dimension that has no variable, so it has no values");
  }
  if (has_attribute(array.dataset(), "MATLAB_object_decode")) {
    refuse_as_not_numeric(array, text("it is a MATLAB object of the class ",
                                      text_attribute(array.dataset(), "MATLAB_class"),
                                      "; save its numbers as a plain array"));
  }
  if (auto empty = matlab_empty(array)) return *empty;
  if (auto empty = pandas_empty(array)) return *empty;

  Meaning meaning{meant_type(array), {}};
  const Shape records = netcdf_extents(array);
  if (records != array.extents()) meaning.padding = netcdf_fill_value(array);
  Extents extents = extents_of(records);
  extents.insert(extents.end(), array.type().extents.begin(), array.type().extents.end());
  meaning.shape = shape_of(array.source(), extents);
  return meaning;
}

bool gadget_counts_none(const DatasetSource& source) {
  std::smatch parts;
  const std::string start = source.dataset.substr(0, 32);
  if (!std::regex_search(start, parts, std::regex(R"(^/+PartType(\d{1,3})/)"))) return false;
  const QuietHdf5 quiet;
  const Handle header = open_below(*open_file(source), "/Header");
  const auto counts = header ? numeric_attribute(*header, "NumPart_ThisFile") : std::nullopt;
  const std::size_t type = std::stoul(parts[1]);
  return counts && type < counts->values.size() && counts->values[type].real() == 0;
}

}  // namespace strew::detail
