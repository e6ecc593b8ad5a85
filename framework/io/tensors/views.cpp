// The public interface, strew/io.hpp.

#include "framework/io/dataset/dataset.hpp"
#include "framework/io/files/replace.hpp"
#include "framework/io/files/spare_copy.hpp"
#include "framework/io/hdf5/hdf5.hpp"
#include "framework/io/tensors/staging.hpp"
#include "framework/io/tensors/writer.hpp"
#include "ops/core/arithmetic_mode.hpp"
#include "ops/core/host_tensor.hpp"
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
  for (int64_t first = 0; first < rows; first += step) {
    const RowRange block{first, min(first + step, rows)};
    const ConstTensor values = dataset.read(some_rows(whole, block), decoding_for(options.decode));
    const Window place = some_rows({view.shape(), view.strides()}, block);
    assign_from_host(
        context, restrided(view, place.shape, place.strides, place.offset),
        converted(values, view.dtype(), first + options.rows.value_or(RowRange{}).first));
  }
}

void write_new_file(const Runtime& runtime, const DatasetSource& target,
                    const ConstTensor& values) {
  Ranks alone;
  const std::filesystem::path temporary = temporary_beside(target.file);
  try {
    OutputFile file(alone, temporary, target.file);
    file.write(runtime, target.dataset, values.shape(), values);
    file.close();
    move_into_place(temporary, target.file);
  } catch (const Error&) {
    std::error_code ignored;
    std::filesystem::remove(temporary, ignored);
    throw;
  }
}

/// Returns whether the program itself has the file open for writing. Throws DatasetError if the
/// dataset cannot be added.
bool check_addition(const DatasetSource& target) {
  const QuietHdf5 quiet;
  const Handle file = open_file(target);
  // Only this file is updated atomically, so the write must not follow an external link.
  std::vector<std::filesystem::path> passed;
  const std::string group = target.dataset.substr(0, target.dataset.rfind('/') + 1);
  open_below(*file, group.c_str(), &passed);
  if (!passed.empty())
    throw DatasetError(target, "its group is a link to another file; name that file instead");
  if (const Handle old = open_below(*file, target.dataset.c_str());
      old && H5Iget_type(*old) != H5I_DATASET) {
    throw DatasetError(target, "it is a group or a type, which a dataset does not replace");
  }
  unsigned intent = 0;
  H5Fget_intent(*file, &intent);
  return (intent & H5F_ACC_RDWR) != 0;
}

void add_to_file(const Runtime& runtime, const DatasetSource& target, const ConstTensor& values) {
  const auto add = [&](const std::filesystem::path& path, OutputFile::Mode mode) {
    Ranks alone;
    OutputFile file(alone, path, target.file, mode);
    // The earlier dataset stays until the new one is whole.
    const std::string temporary = temporary_beside("/strew").string();
    file.write(runtime, temporary, values.shape(), values);
    file.rename(temporary, target.dataset);
    file.close();
  };
  // Update in place if the program has the file open: after a rename, its writes would be lost.
  if (check_addition(target)) return add(target.file, OutputFile::Mode::share);
  change_through_copy(target.file, [&](const auto& copy) { add(copy, OutputFile::Mode::update); });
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
  const Runtime& runtime = Runtime::of(context);
  std::error_code ignored;
  exists(target.file, ignored) ? add_to_file(runtime, target, view)
                               : write_new_file(runtime, target, view);
}

}  // namespace strew::io
