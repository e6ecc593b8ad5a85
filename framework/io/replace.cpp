#include "framework/io/replace.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <cerrno>
#include <fstream>
#include <random>

#include "framework/core/text.hpp"
#include "strew/error.hpp"

namespace strew::detail {

namespace fs = std::filesystem;

void refuse_to_write(const fs::path& path, std::error_code error) {
  throw ResourceError(text("cannot write ", path.string(), ": ", error.message()));
}

std::error_code flush_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY);
  const int error = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  return {error, std::generic_category()};
}

fs::path temporary_beside(const fs::path& path) {
  return text(path.string(), '.', std::hex, std::random_device{}(), ".tmp");
}

void move_into_place(const fs::path& temporary, const fs::path& path) {
  std::error_code error = flush_to_disk(temporary);
  std::error_code ignored;
  if (const auto earlier = fs::status(path, ignored); exists(earlier)) {
    fs::permissions(temporary, earlier.permissions(), ignored);
  }
  if (!error) fs::rename(temporary, path, error);
  if (error) refuse_to_write(path, error);
}

void replace_with_text(const fs::path& path, std::string_view content) {
  const fs::path temporary = temporary_beside(path);
  std::ofstream out(temporary);
  out << content;
  out.close();
  try {
    if (!out) refuse_to_write(path, {errno, std::generic_category()});
    move_into_place(temporary, path);
  } catch (const ResourceError&) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
}

}  // namespace strew::detail
