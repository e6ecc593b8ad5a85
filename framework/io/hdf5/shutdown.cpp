#include "framework/io/hdf5/shutdown.hpp"

#include <atomic>

#include "framework/io/hdf5/hdf5.hpp"

namespace strew::detail {
namespace {

std::atomic<bool> is_unsound = false;

}  // namespace

void note_hdf5_is_unsound() { is_unsound = true; }
bool is_hdf5_unsound() { return is_unsound; }

void flush_open_hdf5_files() {
  const QuietHdf5 quiet;
  const unsigned kinds = H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_GROUP | H5F_OBJ_ATTR;
  const ssize_t count = H5Fget_obj_count(H5F_OBJ_ALL, kinds);
  if (count <= 0) return;
  std::vector<hid_t> objects(static_cast<std::size_t>(count));
  H5Fget_obj_ids(H5F_OBJ_ALL, kinds, objects.size(), objects.data());
  for (const hid_t object : objects) H5Fflush(object, H5F_SCOPE_LOCAL);
}

}  // namespace strew::detail
