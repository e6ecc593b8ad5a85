#include "framework/io/dataset/listing.hpp"

#include "framework/io/array/constant_component.hpp"
#include "framework/io/hdf5/attributes.hpp"
#include "framework/io/hdf5/forgiving_driver.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

/// The groups that hard links lead to from one group. They are all in its file.
struct Subtree {
  Handle top;
  bool is_external;
  std::set<hobj_ref_t> seen{};
};

struct PendingLink {
  std::shared_ptr<Subtree> subtree;
  hobj_ref_t group;
  std::size_t group_path_length;
  int depth;
  std::string name;
  H5L_type_t type;
};

/// Walks depth first with an explicit stack, because H5Lvisit recurses. Groups are kept as object
/// references, because opening one by its path takes time in proportion to its depth.
class Lister {
 public:
  explicit Lister(const DatasetSource& place) : place_(place) {}

  Listing list(Handle top) && {
    enter_subtree(std::move(top), false, 0);
    while (!pending_.empty()) {
      const PendingLink link = std::move(pending_.back());
      pending_.pop_back();
      follow(link);
    }
    return std::move(listing_);
  }

 private:
  void enter_subtree(Handle top, bool is_external, int depth) {
    const auto subtree = std::make_shared<Subtree>(Subtree{std::move(top), is_external});
    enter(subtree, *subtree->top, depth);
  }

  void enter(const std::shared_ptr<Subtree>& subtree, hid_t group, int depth) {
    const hobj_ref_t reference = reference_to(group);
    if (!subtree->seen.insert(reference).second) return;
    if (depth > max_group_depth)
      throw DatasetError(place_, text("its groups nest more than ", max_group_depth, " deep"));
    using Links = std::map<std::string, H5L_type_t, std::greater<>>;
    Links links;
    const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* link,
                        void* out) -> herr_t {
      static_cast<Links*>(out)->emplace(name, link->type);
      return 0;
    };
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &links) < 0)
      throw DatasetError(place_, text("cannot list it: ", hdf5_cause()));
    for (const auto& [name, type] : links)
      pending_.push_back({subtree, reference, path_.size(), depth + 1, name, type});
  }

  void follow(const PendingLink& link) {
    path_.resize(link.group_path_length);
    path_ += '/' + link.name;
    const Handle group = referred_to(*link.subtree->top, link.group);
    Handle object = open_below(*group, link.name.c_str());
    if (!object || H5Iget_type(*object) == H5I_DATASET || is_constant_component(*object)) {
      DatasetSource& source = listing_[path_] = below(place_, path_);
      if (!link.subtree->is_external && file_of(*group) == place_.file) source.group = link.group;
    } else if (H5Iget_type(*object) != H5I_GROUP) {
      return;
    } else if (link.type == H5L_TYPE_HARD) {
      enter(link.subtree, *object, link.depth);
    } else if (link.type == H5L_TYPE_EXTERNAL &&
               followed_.insert(target_of_link(*group, link.name)).second) {
      enter_subtree(std::move(object), true, link.depth);
    }
  }

  const DatasetSource& place_;
  Listing listing_;
  std::vector<PendingLink> pending_;
  std::string path_;                ///< of the latest link
  std::set<std::string> followed_;  ///< external links may lead in a circle
};

}  // namespace

Listing datasets_below(const DatasetSource& place) {
  const QuietHdf5 quiet;
  const DatasetSource top = below(place, "");
  Handle object = open_object(top);
  if (H5Iget_type(*object) != H5I_GROUP || is_constant_component(*object)) return {{"", top}};
  return Lister(place).list(std::move(object));
}

std::string root_attribute(const std::filesystem::path& file, const char* name) {
  const QuietHdf5 quiet;
  return text_attribute(*open_object({file, "/"}), name);
}

std::optional<std::set<std::string>> root_attributes_among(
    const std::filesystem::path& file, std::initializer_list<const char*> names) {
  const QuietHdf5 quiet;
  int error = 0;
  const Handle root(H5Fopen(file.c_str(), H5F_ACC_RDONLY, *forgiving_access(error)));
  if (!root) return std::nullopt;
  std::set<std::string> found;
  for (const char* const name : names) {
    if (has_attribute(*root, name)) found.insert(name);
  }
  return found;
}

DatasetSource below(const DatasetSource& place, const std::string& path) {
  const std::string whole = place.dataset.substr(0, place.dataset.find_last_not_of('/') + 1) + path;
  return {place.file, whole.empty() ? "/" : whole};
}

}  // namespace strew::detail
