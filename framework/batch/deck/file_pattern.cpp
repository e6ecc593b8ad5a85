#include "framework/batch/deck/file_pattern.hpp"

#include <fnmatch.h>
#include <algorithm>
#include <string>

namespace strew::detail {
namespace {

namespace fs = std::filesystem;

/// The name with every number padded to one length, so that it sorts as text.
std::string with_padded_numbers(const std::string& name) {
  constexpr const char* digits = "0123456789";
  constexpr std::size_t longest_name = 255;
  std::string padded;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t length = std::min(name.find_first_not_of(digits, at), name.size()) - at;
    if (length > 0) padded.append(longest_name - std::min(length, longest_name), '0');
    padded += name.substr(at, std::max<std::size_t>(length, 1));
    at += std::max<std::size_t>(length, 1);
  }
  return padded;
}

void add_matches(const fs::path& folder, const fs::path& part, std::vector<fs::path>& matches) {
  std::error_code ignored;
  if (exists(folder / part, ignored)) return matches.push_back(folder / part);
  std::vector<std::pair<std::string, fs::path>> found;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    const fs::path name = entry.path().filename();
    if (fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0)
      found.emplace_back(with_padded_numbers(name), name);
  }
  std::sort(found.begin(), found.end());
  for (const auto& entry : found) matches.push_back(folder / entry.second);
}

}  // namespace

std::vector<fs::path> matching_files(const fs::path& pattern) {
  std::vector<fs::path> matches{{}};
  for (const fs::path& part : pattern) {
    std::vector<fs::path> deeper;
    for (const fs::path& folder : matches) add_matches(folder, part, deeper);
    matches = std::move(deeper);
  }
  std::erase_if(matches, [](const fs::path& path) {
    std::error_code ignored;
    return is_directory(path, ignored);
  });
  return matches;
}

}  // namespace strew::detail
