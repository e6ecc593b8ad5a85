#include "framework/io/virtual_sources.hpp"

#include <sys/resource.h>
#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "framework/core/text.hpp"

namespace strew::detail {
namespace {

namespace fs = std::filesystem;

/// In a name, %b stands for the number of a block, and %% for %.
std::string name_of_block(const std::string& pattern, hsize_t block) {
  std::string name;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_escape = pattern[at] == '%' && at + 1 < pattern.size();
    name += is_escape && pattern[++at] == 'b' ? text(block) : text(pattern[at]);
  }
  return name;
}

/// How many blocks of an unlimited selection start within the dataset.
hsize_t blocks_within(const Extents& extents, hid_t selection) {
  Extents start(extents.size());
  Extents stride(extents.size());
  Extents count(extents.size());
  H5Sget_regular_hyperslab(selection, start.data(), stride.data(), count.data(), nullptr);
  for (std::size_t dim = 0; dim < extents.size(); ++dim) {
    if (count[dim] == H5S_UNLIMITED && extents[dim] > start[dim])
      return (extents[dim] - start[dim] - 1) / stride[dim] + 1;
  }
  return 0;
}

/// Raises the limit on open files. HDF5 keeps every source open, and treats one that it cannot open
/// as missing. The count is doubled because a comparison has two datasets open.
bool can_keep_open(std::size_t files) {
  const rlim_t wanted = 2 * files + 128;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, wanted);
  return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/// Finds a source file by searching the same folders as HDF5, in the same order.
fs::path find_source(const fs::path& name, const fs::path& home) {
  if (name == ".") return home;
  std::error_code ignored;
  if (name.is_absolute() && exists(name, ignored)) return name;
  const fs::path beside = fs::absolute(home).parent_path();
  std::vector<fs::path> folders;
  const char* const prefixes = std::getenv("HDF5_VDS_PREFIX");
  std::istringstream list(prefixes != nullptr ? prefixes : "");
  for (std::string prefix; std::getline(list, prefix, ':');) {
    const std::string_view origin = "${ORIGIN}";
    if (prefix.starts_with(origin)) prefix.replace(0, origin.size(), beside.string() + '/');
    folders.emplace_back(prefix);
  }
  folders.insert(folders.end(), {beside, "", canonical(home, ignored).parent_path()});
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  for (const fs::path& folder : folders) {
    if (exists(folder / relative, ignored)) return folder / relative;
  }
  return beside / name;
}

bool covers(const Shape& source, hid_t wanted, hid_t filled) {
  if (H5Sget_select_type(wanted) == H5S_SEL_ALL)
    return element_count(source) >= H5Sget_select_npoints(filled);
  const auto rank = static_cast<std::size_t>(std::max(H5Sget_simple_extent_ndims(wanted), 0));
  Extents low(rank);
  Extents high(rank);
  if (H5Sget_select_bounds(wanted, low.data(), high.data()) < 0) return true;  // nothing is wanted
  const Extents extents = extents_of(source);
  return extents.size() >= rank &&
         std::equal(high.begin(), high.end(), extents.begin(), [](hsize_t last, hsize_t extent) {
           return last < extent || last == H5S_UNLIMITED;
         });
}

/// Counts the virtual datasets that are being opened through one another.
struct Nesting {
  Nesting() { ++depth; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth; }

  static constexpr int most = 8;
  static inline thread_local int depth = 0;
};

struct SourceChecker {
  const DatasetSource& name;
  hid_t properties;
  fs::path home;
  Extents extents;
  std::map<DatasetSource, Shape> shapes{};
  std::set<fs::path> files{};

  [[nodiscard]] DatasetSource source_of(std::size_t mapping, hsize_t block) const {
    const auto part = [&](const auto& get) {
      const auto pattern = hdf5_text(
          [&](char* buffer, std::size_t size) { return get(properties, mapping, buffer, size); });
      return name_of_block(pattern, block);
    };
    return {find_source(part(H5Pget_virtual_filename), home), part(H5Pget_virtual_dsetname)};
  }

  const Shape& open(const DatasetSource& source) {
    if (const auto known = shapes.find(source); known != shapes.end()) return known->second;
    try {
      const Dataset opened(source);
      files.insert(opened.files().begin(), opened.files().end());
      return shapes[source] = opened.shape();
    } catch (const DatasetError& error) {
      if (Nesting::depth > 1) throw;
      throw DatasetError(name, text("it is virtual, and a source cannot be read: ", error.what()));
    }
  }

  void check(std::size_t mapping) {
    const Handle filled(H5Pget_virtual_vspace(properties, mapping));
    const bool is_series = source_of(mapping, 0) != source_of(mapping, 1);
    hsize_t blocks = is_series ? std::max<hsize_t>(blocks_within(extents, *filled), 1) : 1;
    // HDF5 ends a numbered series at its first missing file. If the file after that exists, check
    // the missing one too, so that it is reported.
    if (is_series && backing_files(source_of(mapping, blocks + 1)).size() > 1) ++blocks;
    for (hsize_t block = 0; block < blocks; ++block) {
      const DatasetSource source = source_of(mapping, block);
      const Shape& shape = open(source);
      if (covers(shape, *Handle(H5Pget_virtual_srcspace(properties, mapping)), *filled)) continue;
      throw DatasetError(name, text("it is virtual, and needs more of its source ", source.name(),
                                    " than the shape ", shape, " that this has"));
    }
  }
};

}  // namespace

std::vector<fs::path> checked_virtual_sources(const DatasetSource& name, hid_t dataset) {
  const Nesting nesting;
  if (Nesting::depth > Nesting::most)
    throw DatasetError(name, "virtual datasets lead to one another in a circle, or too deeply");
  const Handle properties(H5Dget_create_plist(dataset));
  std::size_t count = 0;
  H5Pget_virtual_count(*properties, &count);
  can_keep_open(count);  // finding the extents may open them already
  SourceChecker checker{name, *properties, file_of(dataset),
                        extents_of_space(*Handle(H5Dget_space(dataset)))};
  for (std::size_t mapping = 0; mapping < count; ++mapping) checker.check(mapping);
  if (!can_keep_open(checker.files.size())) {
    throw DatasetError(name, text("it is virtual, and its ", checker.files.size(),
                                  " files need a higher limit on open files (ulimit -n)"));
  }
  return {checker.files.begin(), checker.files.end()};
}

}  // namespace strew::detail
