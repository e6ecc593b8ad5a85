// A gather that reads only the rows of its table that the index names.

#include "framework/batch/operators/step_helpers.hpp"
#include "framework/batch/step/arguments.hpp"
#include "framework/batch/step/memory_guard.hpp"
#include "framework/batch/step/out_of_core.hpp"
#include "ops/core/bounds.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/core/visit_type.hpp"

namespace strew::detail {
namespace {

/// An index as keys in host memory, in which a skipped one is negative.
struct HostKeys {
  Tensor tensor;
  int64_t tuple = 1;    ///< keys per index of gather_nd; the first picks the row
  int64_t per_row = 1;  ///< elements per row, for the flat indices of take

  [[nodiscard]] int64_t* data() const { return static_cast<int64_t*>(tensor.data()); }
};

Tensor true_positions(const ConstTensor& mask) {
  const auto* const bytes = static_cast<const unsigned char*>(mask.data());
  Tensor positions = allocate("strew::keys", DType::int64,
                              {mask.size() - std::count(bytes, bytes + mask.size(), 0)});
  auto* next = static_cast<int64_t*>(positions.data());
  for (int64_t i = 0; i < mask.size(); ++i) {
    if (bytes[i] != 0) *next++ = i;
  }
  return positions;
}

/// Nothing if an index is bad.
std::optional<HostKeys> keys_of(const PartialRead& read, const Arguments& arguments) {
  const PickedAxis& axis = read.plan.picked.value();
  const Index& index = arguments.indices[axis.entry].value();
  const ConstTensor values =
      packed(Runtime::of(read.reading.context).in_memory(index.values(), Memory::host));
  if (values.dtype() == DType::boolean) return HostKeys{true_positions(values)};
  const ConstTensor& table = arguments.values.at(axis.table);
  HostKeys keys{allocate("strew::keys", DType::int64, values.shape())};
  if (read.step.op->name == "gather_nd") keys.tuple = values.shape()[values.rank() - 1];
  if (read.step.op->name == "take") keys.per_row = table.size() / table.shape()[0];
  visit_type(values.dtype(), [&]<class T>(T /*tag*/) {
    if constexpr (std::is_integral_v<T>)
      std::copy_n(static_cast<const T*>(values.data()), values.size(), keys.data());
  });
  for (int part = 0; part < keys.tuple; ++part) {
    const int64_t extent = table.shape()[axis.dim + part] * keys.per_row;
    for (int64_t i = part; i < values.size(); i += keys.tuple) {
      int64_t& key = keys.data()[i];
      key = key_of(key, values.dtype(), index.base(), extent, arguments.options.bounds);
      if (key == bad_key) return std::nullopt;
    }
  }
  return keys;
}

/// Returns the rows that the keys name, in rising order, and makes the keys refer to that list.
std::vector<int64_t> renumber(Context& context, const HostKeys& keys) {
  const Runtime& runtime = Runtime::of(context);
  const int64_t count = keys.tensor.size() / keys.tuple;
  const Tensor named = allocate("strew::keys", DType::int64, {count});
  for (int64_t i = 0; i < count; ++i) {
    const int64_t key = keys.data()[i * keys.tuple];
    static_cast<int64_t*>(named.data())[i] = key < 0 ? key : key / keys.per_row;
  }
  const auto vector = [&] { return allocate("strew::keys", DType::int64, {count}, kernel_memory); };
  const Tensor values = vector();
  const Tensor inverse = vector();
  std::vector<int64_t> rows(static_cast<std::size_t>(
      unique(context, values, inverse, vector(), runtime.in_memory(named, kernel_memory))));
  context.release_workspace();
  if (rows.empty()) return rows;
  runtime.copy(rows.data(), Memory::host, values.data(), kernel_memory,
               std::ssize(rows) * bytes_of<int64_t>);
  const auto skipped = static_cast<int64_t>(std::erase(rows, skipped_key));
  const ConstTensor ranks = runtime.in_memory(inverse, Memory::host);
  for (int64_t i = 0; i < count; ++i) {
    int64_t& key = keys.data()[i * keys.tuple];
    const int64_t rank = static_cast<const int64_t*>(ranks.data())[i] - skipped;
    if (key >= 0) key = rank * keys.per_row + key % keys.per_row;
  }
  return rows;
}

/// Rows in one chunk, or in neighbouring ones, are read together.
void read_rows(const PartialRead& read, const OperandReader& reader, const Tensor& to, int dim,
               const std::vector<int64_t>& rows) {
  const int64_t row_bytes = to.size() / to.shape()[dim] * size_of(to.dtype());
  Shape one_row = to.shape();
  one_row[dim] = 1;
  for (std::size_t first = 0, last = 0; first < rows.size(); first = last) {
    read.progress.done_fraction(static_cast<double>(first) / static_cast<double>(rows.size()));
    for (int64_t chunk_end = 0; last < rows.size(); ++last) {
      const int64_t bytes = (rows[last] - rows[first] + 1) * row_bytes;
      if (last > first && bytes > read.plan.most_block_bytes) break;
      if (rows[last] < chunk_end) continue;
      const RowRange chunk = reader.chunk_around(dim, rows[last]);
      if (last > first && (chunk.first > chunk_end || bytes > read.plan.block_bytes)) break;
      chunk_end = chunk.last;
    }
    const ConstTensor block =
        reader.read(read.reading, slab_of(to.shape(), dim, {rows[first], rows[last - 1] + 1}));
    for (std::size_t i = first; i < last; ++i) {
      copy_on_host(
          restrided(to, one_row, to.strides(), static_cast<int64_t>(i) * to.strides()[dim]),
          restrided(block, one_row, block.strides(),
                    (rows[i] - rows[first]) * block.strides()[dim]));
    }
  }
}

}  // namespace

std::string load_picked_rows(const PartialRead& read, Arguments& arguments,
                             std::optional<int64_t> memory_flag) {
  Context& context = read.reading.context;
  const Runtime& runtime = Runtime::of(context);
  const PickedAxis& axis = read.plan.picked.value();
  ConstTensor& table = arguments.values.at(axis.table);
  const auto keys = keys_of(read, arguments);
  if (!keys) {
    // Let the operator report the bad index. For that, a dummy table of the right shape is enough.
    arguments.options.plan = false;
    table = restrided(new_result(context, table.dtype(), {}), table.shape(),
                      filled_shape(table.rank(), 0));
    return "";
  }
  std::vector<int64_t> rows = renumber(context, *keys);
  std::string phrase =
      text("read ", rows.size(), " of the ", table.shape()[axis.dim], " rows of ", axis.table);
  if (rows.empty()) rows = {0};  // no index can be clamped into an empty table

  Shape shape = read.step.op->name == "gather" && keys->tensor.size() > 0
                    ? keys->tensor.shape()  // the index also bounds the other dimensions
                    : table.shape();
  if (shape.rank() != table.rank()) shape = table.shape();  // a scalar index into a vector
  shape[axis.dim] = std::ssize(rows);
  refuse_what_cannot_fit(read.reading.ranks,
                         read.plan.bytes + bytes_spanned(meta_tensor(table.dtype(), shape)),
                         memory_flag);
  read.progress.doing("reading " + axis.table);
  with_operand_name(axis.table, [&] {
    const Tensor picked = allocate("strew::picked_rows", table.dtype(), shape);
    read_rows(read, {read.step.values.at(axis.table), read.store, table.dtype()}, picked, axis.dim,
              rows);
    table = runtime.in_memory(picked, kernel_memory);
  });
  arguments.indices[axis.entry] = Index(runtime.in_memory(keys->tensor, kernel_memory));
  return phrase;
}

}  // namespace strew::detail
