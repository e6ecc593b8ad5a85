#include "framework/io/virtual_sources.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "framework/core/text.hpp"

namespace strew::detail {
namespace {

namespace fs = std::filesystem;

/// In a name, %b stands for the number of a block, of which the first must be there.
std::string first_block(std::string name) {
  for (std::size_t at = name.find('%'); at < name.size() - 1; at = name.find('%', at + 1)) {
    name.replace(at, 2, name[at + 1] == 'b' ? "0" : "%");
  }
  return name;
}

/// Looks where HDF5 will, in the same order.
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

}  // namespace

std::vector<fs::path> checked_virtual_sources(const DatasetSource& name, hid_t dataset) {
  const Nesting nesting;
  if (Nesting::depth > Nesting::most)
    throw DatasetError(name, "virtual datasets lead to one another in a circle, or too deeply");
  const Handle properties(H5Dget_create_plist(dataset));
  const fs::path home = file_of(dataset);
  std::size_t count = 0;
  H5Pget_virtual_count(*properties, &count);
  std::map<DatasetSource, Shape> shapes;
  std::set<fs::path> files;
  for (std::size_t i = 0; i < count; ++i) {
    const auto part = [&](const auto& get) {
      return first_block(hdf5_text(
          [&](char* buffer, std::size_t size) { return get(*properties, i, buffer, size); }));
    };
    const DatasetSource source{find_source(part(H5Pget_virtual_filename), home),
                               part(H5Pget_virtual_dsetname)};
    try {
      if (!shapes.contains(source)) {
        const Dataset opened(source);
        shapes[source] = opened.shape();
        files.insert(opened.files().begin(), opened.files().end());
      }
    } catch (const DatasetError& error) {
      if (Nesting::depth > 1) throw;
      throw DatasetError(name, text("it is virtual, and a source cannot be read: ", error.what()));
    }
    if (!covers(shapes[source], *Handle(H5Pget_virtual_srcspace(*properties, i)),
                *Handle(H5Pget_virtual_vspace(*properties, i)))) {
      throw DatasetError(name, text("it is virtual, and needs more of its source ", source.name(),
                                    " than the shape ", shapes[source], " that this has"));
    }
  }
  return {files.begin(), files.end()};
}

}  // namespace strew::detail
