#include "framework/io/writer.hpp"

#include <vector>

#include "framework/core/host_tensor.hpp"
#include "framework/core/text.hpp"
#include "framework/io/hdf5.hpp"
#include "framework/io/replace.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

bool write_format_version(hid_t file) {
  const Handle space(H5Screate(H5S_SCALAR));
  const Handle attribute(
      H5Acreate2(file, "strew_format", H5T_STD_I32LE, *space, H5P_DEFAULT, H5P_DEFAULT));
  return attribute && H5Awrite(*attribute, H5T_NATIVE_INT, &output_format_version) >= 0;
}

}  // namespace

OutputFile::OutputFile(const std::filesystem::path& near)
    : near_(near), temporary_(temporary_beside(near)) {
  start_hdf5();
  file_ = H5Fcreate(temporary_.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
  if (file_ < 0) {
    const std::string cause = hdf5_cause();
    std::error_code ignored;
    std::filesystem::remove(temporary_, ignored);
    fail(cause);
  }
}

OutputFile::~OutputFile() {
  if (file_ >= 0) H5Fclose(file_);
  std::error_code ignored;
  std::filesystem::remove(temporary_, ignored);
}

void OutputFile::write(const std::string& name, const ConstTensor& tensor) {
  const ConstTensor values = packed(tensor);
  const std::vector<hsize_t> extents(values.shape().begin(), values.shape().end());
  const Handle space(H5Screate_simple(values.rank(), extents.data(), nullptr));
  const Handle type = hdf5_type(values.dtype());
  const Handle link(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(*link, 1);
  H5Pset_char_encoding(*link, H5T_CSET_UTF8);
  // Without time stamps, equal results make equal files.
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(*properties, false);

  Handle dataset(H5Dcreate2(file_, name.c_str(), *type, *space, *link, *properties, H5P_DEFAULT));
  if (!dataset ||
      (values.size() > 0 &&
       H5Dwrite(*dataset, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0) ||
      H5Dclose(dataset.release()) < 0) {
    fail(hdf5_cause());
  }
}

void OutputFile::publish(const std::filesystem::path& path) {
  if (!write_format_version(file_) || H5Fclose(std::exchange(file_, -1)) < 0) fail(hdf5_cause());
  const std::error_code error = move_into_place(temporary_, path);
  if (error) fail(error.message());
}

void OutputFile::fail(const std::string& cause) const {
  throw ResourceError(text("cannot write ", near_.string(), ": ", cause));
}

}  // namespace strew::detail
