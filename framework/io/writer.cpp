#include "framework/io/writer.hpp"

#include "framework/core/text.hpp"
#include "framework/io/hdf5.hpp"
#include "framework/io/replace.hpp"
#ifdef STREW_MPI
#include "framework/mpi/mpi_ranks.hpp"
#endif

namespace strew::detail {
namespace {

Handle access_for([[maybe_unused]] const Ranks& ranks) {
  Handle access = file_access(false);  // nobody else knows the name of the new file
#ifdef STREW_MPI
  if (const auto* const many = dynamic_cast<const MpiRanks*>(&ranks); ranks.size() > 1)
    H5Pset_fapl_mpio(*access, many->communicator(), MPI_INFO_NULL);
#endif
  return access;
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
  start_hdf5();
  ranks_.collectively([&] {
    ranks_.check_for_failures();
    file_ = mode == Mode::update
                ? H5Fopen(path_.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)
                : H5Fcreate(path_.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, *access_for(ranks_));
    require(file_ >= 0);
  });
}

OutputFile::~OutputFile() {
  // With several ranks, closing a file after a failure may hang.
  if (file_ >= 0 && ranks_.size() == 1) H5Fclose(file_);
}

int64_t OutputFile::write(const std::string& name, const Shape& shape, const ConstTensor& rows,
                          int64_t first_row) {
  const Handle in_file(H5Screate_simple(shape.rank(), extents_of(shape).data(), nullptr));
  const Handle type = hdf5_type(rows.dtype());
  const Handle link = link_properties();
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(*properties, false);

  int64_t offset = 0;
  ranks_.collectively([&] {
    ranks_.check_for_failures();
    Handle dataset(
        H5Dcreate2(file_, name.c_str(), *type, *in_file, *link, *properties, H5P_DEFAULT));
    require(static_cast<bool>(dataset));
    if (rows.size() > 0) {
      Extents start(static_cast<std::size_t>(shape.rank()));
      const Extents count = extents_of(rows.shape());
      if (shape.rank() > 0) {
        start.front() = static_cast<hsize_t>(first_row);
        H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
      }
      const Handle in_memory(H5Screate_simple(rows.rank(), count.data(), nullptr));
      require(H5Dwrite(*dataset, *type, *in_memory, *in_file, H5P_DEFAULT, rows.data()) >= 0);
    }
    if (element_count(shape) > 0) offset = static_cast<int64_t>(H5Dget_offset(*dataset));
    require(H5Dclose(dataset.release()) >= 0);
  });
  return offset;
}

void OutputFile::rename(const std::string& name, const std::string& new_name) {
  const Handle link = link_properties();
  if (H5Lexists(file_, new_name.c_str(), H5P_DEFAULT) > 0)
    H5Ldelete(file_, new_name.c_str(), H5P_DEFAULT);
  if (H5Lmove(file_, name.c_str(), file_, new_name.c_str(), *link, H5P_DEFAULT) >= 0) return;
  const std::string cause = hdf5_cause();
  H5Ldelete(file_, name.c_str(), H5P_DEFAULT);
  throw DatasetError({shown_as_, new_name}, "no dataset can have that path: " + cause);
}

void OutputFile::close(const Attributes& attributes) {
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
    if (!ranks_.is_first() || mode_ == Mode::update) return;
    Handle file(H5Fopen(path_.c_str(), H5F_ACC_RDWR, *file_access(false)));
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
  if (!has_worked)
    throw ResourceError(text("cannot write ", shown_as_.string(), ": ", hdf5_cause()));
}

void prepare_for_mpi() { start_hdf5(); }

}  // namespace strew::detail
