#include "framework/app/field_file.hpp"

#include <algorithm>
#include <numeric>

#include "framework/io/files/raw_result.hpp"
#include "framework/io/files/replace.hpp"
#include "framework/io/files/utf8.hpp"
#include "framework/io/tensors/staging.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/window.hpp"

namespace strew::detail {

ConstTensor as_numbers(const ConstTensor& values) {
  if (values.dtype() != DType::opaque) return values;
  Shape shape = values.shape();
  Shape strides;
  for (const int64_t stride : values.strides()) strides.push_back(stride * values.element_bytes());
  shape.push_back(values.element_bytes());
  strides.push_back(1);
  return {values.data(), DType::uint8, shape, strides, values.memory(), values.owner()};
}

void check_field_name(const std::string& name, const std::vector<StoredField>& earlier) {
  const std::string path = text('/', name, '/');
  if (path.find("//") != std::string::npos || path.find("/./") != std::string::npos ||
      name.find(':') != std::string::npos || valid_utf8(name) != name) {
    reject("'", name,
           "' cannot name a dataset: it must be UTF-8, without a colon or an empty part");
  }
  for (const StoredField& other : earlier) {
    if (other.name == name) reject("there are two datasets named '", name, "'");
    if (other.name.starts_with(name + '/') || name.starts_with(other.name + '/'))
      reject("'", name, "' and '", other.name,
             "' cannot both be datasets, as one would be a group");
  }
}

FieldPart::FieldPart(Ranks& ranks, const app::NamedArray& field)
    : whole(as_numbers(field.values).shape()), rows{0, at_least_1d(whole)[0]} {
  const bool is_share = field.rows == app::Rows::share;
  if (is_share && field.values.rank() == 0)
    reject(field.name, " is a scalar, and has no rows to share");
  const Shape mine = whole;
  int64_t total = 0;
  for (int rank = 0; Shape other : ranks.allgather(mine)) {
    if (is_share && other.rank() > 0) {
      if (rank == ranks.rank()) rows = {total, total + other[0]};
      total += std::exchange(other[0], mine[0]);
    }
    if (other != mine) {
      reject(field.name, " has the shape ", mine, " on rank ", ranks.rank(),
             ", but another on rank ", rank,
             is_share ? "" : "; if each has some of its rows, mark it with Rows::share");
    }
    ++rank;
  }
  if (is_share) whole[0] = total;
}

int64_t FieldPart::position() const { return some_rows(Window::onto(whole), rows).offset; }

FieldFile::FieldFile(Context& context, Ranks& ranks, const std::filesystem::path& stem,
                     std::filesystem::path path)
    : context_(context),
      ranks_(ranks),
      temporary_(ranks.run_on_root([&] { return temporary_beside(stem).string(); })),
      path_(std::move(path)) {
  try {
    file_.emplace(ranks_, temporary_, path_);
  } catch (const Error&) {
    remove_temporary();
    throw;
  }
}

FieldFile::~FieldFile() {
  file_.reset();
  remove_temporary();
}

void FieldFile::remove_temporary() const {
  if (std::error_code ignored; ranks_.is_first()) std::filesystem::remove(temporary_, ignored);
}

void FieldFile::write(const app::NamedArray& field) {
  const std::string& name = field.name;
  check_field_name(name, fields_);
  const FieldPart part(ranks_, field);
  const ConstTensor rows = as_numbers(field.values);
  const Runtime& runtime = Runtime::of(context_);
  const bool is_share = field.rows == app::Rows::share;
  const bool writes = is_share || ranks_.is_first();
  std::uint64_t mine = file_
                           ->write(runtime, name, part.whole,
                                   writes ? rows : meta_tensor(rows.dtype(), {0}), part.rows.first)
                           .checksum;
  if (!writes) {
    for_each_staged_part(runtime, rows, [&](const Window& block, const ConstTensor& values) {
      mine += checksum_of(values, block.offset);
    });
  }
  const auto sums = ranks_.allgather(mine);
  if (!is_share && std::count(sums.begin(), sums.end(), sums.front()) != std::ssize(sums))
    reject(name,
           " differs between the ranks; if each has some of its rows, mark it with Rows::share");
  fields_.push_back(
      {name, rows.dtype(), part.whole,
       is_share ? std::accumulate(sums.begin(), sums.end(), std::uint64_t{0}) : sums.front()});
}

void FieldFile::publish(const Attributes& attributes) {
  file_->close(attributes);
  ranks_.collectively([&] {
    if (ranks_.is_first()) move_into_place(temporary_, path_);
  });
}

}  // namespace strew::detail
