// The public interface, strew/io.hpp.

#include <fcntl.h>
#include <unistd.h>
#include <iostream>

#include "framework/core/arithmetic_mode.hpp"
#include "framework/core/host_tensor.hpp"
#include "framework/io/hdf5.hpp"
#include "framework/io/replace.hpp"
#include "framework/io/staging.hpp"
#include "framework/io/writer.hpp"
#include "strew/io.hpp"

namespace strew::io {

using namespace detail;

namespace {

DatasetSource source_named(const std::string& name, const std::string& field = "") {
  DatasetSource source = DatasetSource::parse(name);
  if (source.dataset.empty()) reject("'", name, "' is not of the form FILE:/DATASET");
  source.field = field;
  return source;
}

Window wanted_part(const Dataset& dataset, const ReadOptions& options) {
  const Shape& shape = dataset.shape();
  if (!options.rows) return Window::onto(shape);
  const auto [first, last] = *options.rows;
  if (shape.rank() == 0 || first < 0 || first > last || last > shape[0])
    reject("it has shape ", shape, ", and so not the rows from ", first, " to ", last - 1);
  return some_rows(Window::onto(shape), *options.rows);
}

template <class Work>
auto about(const DatasetSource& source, const Work& work) {
  const DefaultArithmetic arithmetic;
  return with_reworded_errors([&](const char* why) { return text(source.name(), ": ", why); },
                              work);
}

void read_into(Context& context, const Tensor& view, const Dataset& dataset,
               const ReadOptions& options) {
  const Window whole = wanted_part(dataset, options);
  if (view.dtype() == DType::opaque) reject("a View of structs cannot be read; read each field");
  if (view.shape() != whole.shape)
    reject("it has shape ", whole.shape, ", but the View has ", view.shape());
  if (view.size() == 0) return;
  // Block by block, so that the values are never in memory twice.
  const int64_t rows = at_least_1d(view.shape())[0];
  const int64_t chunk_rows = at_least_1d(dataset.chunk())[0];
  const int64_t step = round_up(max(Dataset::block_elements / (view.size() / rows), 1), chunk_rows);
  Ranks alone;
  std::set<std::string> warnings;
  for (int64_t first = 0; first < rows; first += step) {
    const RowRange block{first, min(first + step, rows)};
    const ConstTensor values =
        values_of(dataset, dataset.read(some_rows(whole, block)), options.decode, alone, warnings);
    const Window place = some_rows({view.shape(), view.strides()}, block);
    assign_from_host(
        context, restrided(view, place.shape, place.strides, place.offset),
        converted(values, view.dtype(), first + options.rows.value_or(RowRange{}).first));
  }
  for (const std::string& warning : warnings) std::cerr << "strew: warning: " << warning << '\n';
}

void write_new_file(const DatasetSource& target, const ConstTensor& values) {
  Ranks alone;
  const std::filesystem::path temporary = temporary_beside(target.file);
  try {
    OutputFile file(alone, temporary, target.file);
    file.write(target.dataset, values.shape(), values);
    file.close();
    move_into_place(temporary, target.file);
  } catch (const Error&) {
    std::error_code ignored;
    std::filesystem::remove(temporary, ignored);
    throw;
  }
}

/// HDF5 may ruin a file that it cannot finish writing, so a full disk must show before it starts.
void reserve_room(const std::filesystem::path& path, int64_t bytes) {
  constexpr int64_t for_metadata = int64_t{64} << 10;
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  const off_t size = lseek(descriptor, 0, SEEK_END);
  const int error =
      descriptor < 0 ? EACCES : posix_fallocate(descriptor, size, bytes + for_metadata);
  if (error != 0) std::ignore = ftruncate(descriptor, size);
  close(descriptor);
  if (error != 0) refuse_to_write(path, {error, std::generic_category()});
}

void add_to_file(const DatasetSource& target, const ConstTensor& values) {
  {
    const Handle file = open_file(target);
    if (const Handle old = open_below(*file, target.dataset.c_str());
        old && H5Iget_type(*old) != H5I_DATASET) {
      throw DatasetError(target, "it is a group or a type, which a dataset does not replace");
    }
  }
  reserve_room(target.file, values.size() * size_of(values.dtype()));
  Ranks alone;
  OutputFile file(alone, target.file, target.file, OutputFile::Mode::update);
  // The earlier dataset stays until the new one is whole.
  const std::string temporary = temporary_beside("/strew").string();
  file.write(temporary, values.shape(), values);
  file.rename(temporary, target.dataset);
  file.close();
}

}  // namespace

Shape shape_of(const std::string& dataset, const ReadOptions& options) {
  const DatasetSource source = source_named(dataset, options.field);
  return about(source, [&] { return wanted_part(Dataset(source), options).shape; });
}

void read(Context& context, const Tensor& view, const std::string& dataset,
          const ReadOptions& options) {
  const DatasetSource source = source_named(dataset, options.field);
  about(source, [&] { read_into(context, view, Dataset(source), options); });
}

void write(Context& context, const std::string& dataset, const ConstTensor& view) {
  const DatasetSource target = source_named(dataset);
  if (view.dtype() == DType::opaque)
    reject(dataset, ": a View of structs cannot be written; write each member");
  const ConstTensor values = staged_on_host(context, view);
  std::error_code ignored;
  exists(target.file, ignored) ? add_to_file(target, values) : write_new_file(target, values);
}

}  // namespace strew::io
