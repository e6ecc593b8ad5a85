#include "framework/io/reader.hpp"

#include <algorithm>
#include <array>

#include "framework/core/element.hpp"
#include "framework/core/memory.hpp"
#include "framework/core/text.hpp"
#include "framework/io/hdf5.hpp"

namespace strew::detail {
namespace {

Handle open_file(const std::filesystem::path& path) {
  start_hdf5();
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (!file) throw DataError(text("cannot open it as an HDF5 file: ", hdf5_cause()));
  return file;
}

Shape shape_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  if (H5Sget_simple_extent_type(*space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = H5Sget_simple_extent_dims(*space, extents.data(), nullptr);
  if (rank < 0) throw DataError(text("cannot read its shape: ", hdf5_cause()));
  Shape shape;
  std::for_each_n(extents.begin(), rank,
                  [&](hsize_t n) { shape.push_back(static_cast<int64_t>(n)); });
  return shape;
}

/// Where the source of a virtual dataset is gone, or a raw file is short, HDF5 reads fill values
/// and reports no error.
void refuse_outside_storage(hid_t dataset) {
  const Handle properties(H5Dget_create_plist(dataset));
  if (H5Pget_layout(*properties) == H5D_VIRTUAL) {
    throw DataError("virtual datasets are not supported; name the source dataset instead");
  }
  if (H5Pget_external_count(*properties) > 0) {
    throw DataError(
        "its values are in raw files, which is not supported; h5repack -l CONTI takes them in");
  }
}

Tensor read(const std::filesystem::path& path, const std::string& name) {
  const Handle file = open_file(path);
  const Handle dataset(H5Dopen2(*file, name.c_str(), H5P_DEFAULT));
  if (!dataset) throw DataError(text("cannot open the dataset: ", hdf5_cause()));
  refuse_outside_storage(*dataset);
  const auto type = element_type(*Handle(H5Dget_type(*dataset)));
  if (!type) {
    throw DataError(
        "its elements are not bools, or integers, floats or complex numbers of a supported size");
  }
  Tensor tensor = allocate("strew::dataset", type->dtype, shape_of(*dataset));
  if (tensor.size() == 0) return tensor;
  // HDF5 may leave the parts that were never written untouched.
  auto* const bytes = static_cast<unsigned char*>(tensor.data());
  std::fill_n(bytes, tensor.size() * size_of(tensor.dtype()), 0);
  if (H5Dread(*dataset, *type->in_memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes) < 0) {
    throw DataError(text("cannot read it: ", hdf5_cause()));
  }
  if (tensor.dtype() == DType::boolean) {
    std::replace_if(
        bytes, bytes + tensor.size(), [](unsigned char byte) { return byte > 1; }, 1);
  }
  return tensor;
}

}  // namespace

std::optional<std::filesystem::path> home_of_dataset(const std::filesystem::path& file,
                                                     const std::string& dataset) {
  start_hdf5();
  const Handle opened(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  const Handle found(opened ? H5Dopen2(*opened, dataset.c_str(), H5P_DEFAULT) : H5I_INVALID_HID);
  const auto length = found ? H5Fget_name(*found, nullptr, 0) : 0;
  if (length <= 0) return std::nullopt;
  std::string name(static_cast<std::size_t>(length), ' ');
  H5Fget_name(*found, name.data(), name.size() + 1);
  return name;
}

Tensor read_dataset(const std::filesystem::path& file, const std::string& dataset) {
  const std::string place = text(file.string(), ':', dataset, ": ");
  try {
    return read(file, dataset);
  } catch (const ResourceError& error) {
    throw ResourceError(place + error.what());
  } catch (const Error& error) {
    throw DataError(place + error.what());
  }
}

}  // namespace strew::detail
