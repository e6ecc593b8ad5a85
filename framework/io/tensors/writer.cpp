#include "framework/io/tensors/writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "framework/io/array/dataspace.hpp"
#include "framework/io/files/replace.hpp"
#include "framework/io/hdf5/forgiving_driver.hpp"
#include "framework/io/hdf5/shutdown.hpp"
#include "framework/io/tensors/staging.hpp"
#include "ops/core/text.hpp"
#ifdef STREW_MPI
#include "ops/mpi/mpi_ranks.hpp"
#endif

namespace strew::detail {
namespace {

Handle access_for([[maybe_unused]] const Ranks& ranks, int& error) {
#ifdef STREW_MPI
  if (const auto* const many = dynamic_cast<const MpiRanks*>(&ranks); ranks.size() > 1) {
    Handle access = file_access(false);  // nobody else knows the name of the new file
    H5Pset_fapl_mpio(*access, many->communicator(), MPI_INFO_NULL);
    return access;
  }
#endif
  return forgiving_access(error);
}

/// Before MPICH 4.1, ROMIO reads a path up to a colon as a file system prefix. Adding a real prefix
/// would break Open MPI's own MPI-IO, so such a file is opened through /proc/self/fd instead.
hid_t create_file(Ranks& ranks, const std::filesystem::path& path, hid_t access) {
  const hid_t file = H5Fcreate(("." / path).c_str(), H5F_ACC_EXCL, H5P_DEFAULT, access);
  if (ranks.size() == 1 || path.native().find(':') == std::string::npos ||
      ranks.holds_on_any(file >= 0)) {
    return file;
  }
  int descriptor = ranks.is_first() ? open(path.c_str(), O_RDWR | O_CREAT | O_EXCL, 0666) : -1;
  if (ranks.holds_on_any(descriptor >= 0) && !ranks.is_first())
    descriptor = open(path.c_str(), O_RDWR);
  const hid_t by_descriptor = ranks.holds_on_any(descriptor < 0)
                                  ? H5I_INVALID_HID
                                  : H5Fcreate(text("/proc/self/fd/", descriptor).c_str(),
                                              H5F_ACC_TRUNC, H5P_DEFAULT, access);
  close(descriptor);
  return by_descriptor;
}

Handle link_properties() {
  Handle link(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(*link, 1);
  H5Pset_char_encoding(*link, H5T_CSET_UTF8);
  return link;
}

bool write_attribute(hid_t file, const std::string& name, hid_t type, const void* value) {
  const Handle space(H5Screate(H5S_SCALAR));
  const Handle attribute(H5Acreate2(file, name.c_str(), type, *space, H5P_DEFAULT, H5P_DEFAULT));
  return attribute && H5Awrite(*attribute, type, value) >= 0;
}

}  // namespace

OutputFile::OutputFile(Ranks& ranks, std::filesystem::path path, std::filesystem::path shown_as,
                       Mode mode)
    : ranks_(ranks), path_(std::move(path)), shown_as_(std::move(shown_as)), mode_(mode) {
  const QuietHdf5 quiet;
  ranks_.collectively([&] {
    ranks_.check_for_failures();
    const Handle access = mode == Mode::share ? file_access(true) : access_for(ranks_, error_);
    Handle file(mode == Mode::create ? create_file(ranks_, path_, *access)
                                     : H5Fopen(path_.c_str(), H5F_ACC_RDWR, *access));
    require(static_cast<bool>(file));
    file_ = file.release();
  });
}

OutputFile::~OutputFile() {
  // Closing is collective, and the other ranks may be elsewhere. MPI_Finalize will do it.
  if (file_ < 0 || ranks_.size() > 1) return;
  const QuietHdf5 quiet;
  H5Fclose(file_);
}

RawResult OutputFile::write(const Runtime& runtime, const std::string& name, const Shape& shape,
                            const ConstTensor& rows, int64_t first_row) {
  const QuietHdf5 quiet;
  const Handle type = hdf5_type(rows.dtype());
  const Handle link = link_properties();
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(*properties, false);

  RawResult result{path_, 0, rows.dtype(), shape};
  const int64_t position = first_row * at_least_1d(row_major_strides(shape))[0];
  ranks_.collectively([&] {
    ranks_.check_for_failures();
    Handle dataset(
        H5Dcreate2(file_, name.c_str(), *type, *space_of(shape), *link, *properties, H5P_DEFAULT));
    require(static_cast<bool>(dataset));
    for_each_staged_part(runtime, rows, [&](const Window& block, const ConstTensor& part) {
      const Box box{coordinates(at_least_1d(shape), position + block.offset), {}, block.shape};
      require(H5Dwrite(*dataset, *type, *space_of(block.shape), *space_with(shape, box),
                       H5P_DEFAULT, part.data()) >= 0);
      result.checksum += checksum_of(part, position + block.offset);
    });
    if (element_count(shape) > 0) result.offset = static_cast<int64_t>(H5Dget_offset(*dataset));
    require(H5Dclose(dataset.release()) >= 0);
  });
  return result;
}

void OutputFile::rename(const std::string& name, const std::string& new_name) {
  const QuietHdf5 quiet;
  const Handle link = link_properties();
  if (H5Lexists(file_, new_name.c_str(), H5P_DEFAULT) > 0)
    H5Ldelete(file_, new_name.c_str(), H5P_DEFAULT);
  if (H5Lmove(file_, name.c_str(), file_, new_name.c_str(), *link, H5P_DEFAULT) >= 0) return;
  const std::string cause = hdf5_cause();
  H5Ldelete(file_, name.c_str(), H5P_DEFAULT);
  throw DatasetError({shown_as_, new_name}, "no dataset can have that path: " + cause);
}

void OutputFile::close(const Attributes& attributes) {
  const QuietHdf5 quiet;
  ranks_.collectively([&] {
    ranks_.check_for_failures();
    require(H5Fclose(std::exchange(file_, -1)) >= 0);
    // A node keeps what it wrote in its own cache. The first rank syncs when it renames the file.
    if (const std::error_code error = ranks_.is_first() ? std::error_code() : flush_to_disk(path_))
      refuse_to_write(shown_as_, error);
  });
  // Parallel HDF5 cannot write variable-length strings, so the first rank adds the attributes
  // alone.
  ranks_.collectively([&] {
    if (!ranks_.is_first() || mode_ != Mode::create) return;
    Handle file(H5Fopen(path_.c_str(), H5F_ACC_RDWR, *forgiving_access(error_)));
    require(file && write_attribute(*file, "strew_format", H5T_NATIVE_INT, &output_format_version));
    const Handle utf8(H5Tcopy(H5T_C_S1));
    H5Tset_size(*utf8, H5T_VARIABLE);
    H5Tset_cset(*utf8, H5T_CSET_UTF8);
    for (const auto& [name, value] : attributes) {
      const char* const characters = value.c_str();
      require(write_attribute(*file, name, *utf8, &characters));
    }
    require(H5Fclose(file.release()) >= 0);
  });
}

void OutputFile::require(bool has_worked) const {
  if (error_ != 0) refuse_to_write(shown_as_, {error_, std::generic_category()});
  if (has_worked) return;
  if (ranks_.size() > 1) note_hdf5_is_unsound();
  throw ResourceError(text("cannot write ", shown_as_.string(), ": ", hdf5_cause()));
}

}  // namespace strew::detail
