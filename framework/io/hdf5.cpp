#include "framework/io/hdf5.hpp"

#include <algorithm>

namespace strew::detail {

void start_hdf5() {
  H5dont_atexit();  // its clean-up crashes on a file that a full disk kept from closing
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

std::string hdf5_cause() {
  std::string cause;
  const auto keep_innermost = [](unsigned /*depth*/, const H5E_error2_t* error,
                                 void* out) -> herr_t {
    auto& found = *static_cast<std::string*>(out);
    // The search for a filter's plugin fails further in, but the filter's name says more.
    if (found.empty() && error->desc != nullptr && error->maj_num != H5E_PLUGIN)
      found = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  // A failed system call is described at length, with the system's own message in quotes.
  const std::string marker = "error message = '";
  if (const auto at = cause.find(marker); at != std::string::npos) {
    cause.erase(0, at + marker.size());
    cause.resize(std::min(cause.find('\''), cause.size()));
  }
  std::replace(cause.begin(), cause.end(), '\n', ' ');
  return cause;
}

}  // namespace strew::detail
