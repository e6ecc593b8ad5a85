#include "framework/io/listing.hpp"

#include <algorithm>
#include <set>

#include "framework/core/text.hpp"
#include "framework/io/hdf5.hpp"

namespace strew::detail {
namespace {

struct Link {
  std::string path;
  bool is_external;
};

struct Lister {
  const DatasetSource& place;
  std::vector<std::string> paths{};
  std::set<std::string> followed{};  ///< links may lead in a circle

  [[nodiscard]] std::vector<Link> links_below(hid_t group) const {
    std::vector<Link> links;
    const auto add = [](hid_t /*group*/, const char* path, const H5L_info_t* link,
                        void* out) -> herr_t {
      static_cast<std::vector<Link>*>(out)->push_back({path, link->type == H5L_TYPE_EXTERNAL});
      return 0;
    };
    if (H5Lvisit(group, H5_INDEX_NAME, H5_ITER_NATIVE, add, &links) < 0)
      throw DatasetError(place, text("cannot list it: ", hdf5_cause()));
    return links;
  }

  void add_all(hid_t group, const std::string& prefix) {
    for (const Link& link : links_below(group)) {
      const Handle object(H5Oopen(group, link.path.c_str(), H5P_DEFAULT));
      const std::string path = text(prefix, '/', link.path);
      if (!object || H5Iget_type(*object) == H5I_DATASET) {
        paths.push_back(path);
      } else if (link.is_external && H5Iget_type(*object) == H5I_GROUP &&
                 followed.insert(target_of_link(group, link.path)).second) {
        add_all(*object, path);
      }
    }
  }
};

}  // namespace

std::vector<std::string> datasets_below(const DatasetSource& place) {
  const Handle object = open_object(below(place, ""));
  if (H5Iget_type(*object) != H5I_GROUP) return {""};
  Lister lister{place};
  lister.add_all(*object, "");
  std::sort(lister.paths.begin(), lister.paths.end());
  return lister.paths;
}

DatasetSource below(const DatasetSource& place, const std::string& path) {
  const std::string whole = place.dataset.substr(0, place.dataset.find_last_not_of('/') + 1) + path;
  return {place.file, whole.empty() ? "/" : whole};
}

}  // namespace strew::detail
