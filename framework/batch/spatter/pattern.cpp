#include "framework/batch/spatter/pattern.hpp"

#include <algorithm>
#include <map>

#include "ops/core/errors.hpp"

namespace strew::detail {
namespace {

using Fields = std::vector<std::string>;

Fields split(const std::string& line, char separator) {
  Fields fields;
  std::istringstream in(line + separator);
  for (std::string field; std::getline(in >> std::ws, field, separator);)
    fields.push_back(field.erase(field.find_last_not_of(" \t") + 1));
  return fields;
}

int64_t number(const std::string& field, const char* what, int64_t least,
               int64_t most = max_pattern_entry) {
  std::istringstream in(field);
  int64_t value = 0;
  if (!(in >> value) || !in.eof())
    reject(what, " is '", field, "', but must be a whole number from ", least, " to ", most);
  return within(value, what, least, most);
}

std::vector<int64_t> numbers(const std::string& list, const char* what,
                             int64_t most = max_pattern_entry) {
  std::vector<int64_t> values;
  for (const std::string& field : split(list, ',')) values.push_back(number(field, what, 0, most));
  return values;
}

ParsedPattern pattern_of(const std::vector<int64_t>& entries, std::optional<int64_t> delta = {}) {
  for (const int64_t entry : entries) within(entry, "an entry", 0, INT64_MAX);
  return {{entries.begin(), entries.end()}, delta};
}

ParsedPattern uniform(const Fields& fields) {
  if (fields.size() != 3 && fields.size() != 4) reject("write UNIFORM:LENGTH:STRIDE[:DELTA|NR]");
  const int64_t length = number(fields[1], "the length", 1, max_pattern_length);
  const int64_t stride = number(fields[2], "the stride", 0);
  std::vector<int64_t> entries;
  for (int64_t i = 0; i < length; ++i) entries.push_back(i * stride);
  if (fields.size() == 3) return pattern_of(entries);
  return pattern_of(entries,
                    fields[3] == "NR" ? length * stride : number(fields[3], "the delta", 0));
}

ParsedPattern mostly_stride_one(const Fields& fields) {
  if (fields.size() != 4) reject("write MS1:LENGTH:POSITIONS:GAPS");
  const int64_t length = number(fields[1], "the length", 1, max_pattern_length);
  const std::vector<int64_t> positions = numbers(fields[2], "a position", length - 1);
  const std::vector<int64_t> gaps = numbers(fields[3], "a gap");
  if (gaps.size() != 1 && gaps.size() != positions.size())
    reject("there must be one gap, or one for each position");
  std::map<int64_t, int64_t> gap_at;
  for (std::size_t i = 0; i < positions.size(); ++i) gap_at[positions[i]] = gaps[i % gaps.size()];
  std::vector<int64_t> entries;
  int64_t entry = -1;
  for (int64_t i = 0; i < length; ++i)
    entries.push_back(entry += gap_at.contains(i) ? gap_at.at(i) : 1);
  return pattern_of(entries);
}

ParsedPattern laplacian(const Fields& fields) {
  if (fields.size() != 4) reject("write LAPLACIAN:DIMENSIONS:ORDER:SIZE");
  constexpr int64_t most = 1 << 10;
  const int64_t dimensions = number(fields[1], "the number of dimensions", 1, most);
  const int64_t order = number(fields[2], "the order", 1, most);
  const int64_t size = number(fields[3], "the size", 1);
  std::vector<int64_t> entries{0};
  int64_t stride = 1;
  for (int64_t axis = 0; axis < dimensions; ++axis) {
    if (axis > 0 && stride > max_pattern_entry / size) reject("the stencil reaches too far");
    if (axis > 0) stride *= size;
    for (int64_t k = 1; k <= order; ++k) entries.insert(entries.end(), {-k * stride, k * stride});
  }
  std::sort(entries.begin(), entries.end());
  const int64_t lowest = entries.front();
  for (int64_t& entry : entries) entry -= lowest;
  return pattern_of(entries, 1);
}

}  // namespace

int64_t within(int64_t value, const std::string& what, int64_t least, int64_t most) {
  if (value < least || value > most)
    reject(what, " is ", value, ", but must be from ", least, " to ", most);
  return value;
}

ParsedPattern parse_pattern(const std::string& notation) {
  const Fields fields = split(notation, ':');
  if (fields.front() == "UNIFORM") return uniform(fields);
  if (fields.front() == "MS1") return mostly_stride_one(fields);
  if (fields.front() == "LAPLACIAN") return laplacian(fields);
  if (fields.size() > 1) reject("'", fields.front(), "' is none of UNIFORM, MS1 and LAPLACIAN");
  return pattern_of(numbers(notation, "an entry", INT64_MAX));
}

}  // namespace strew::detail
