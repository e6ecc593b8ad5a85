#include "framework/io/files/replace.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <cerrno>
#include <fstream>
#include <random>

#include "ops/core/text.hpp"
#include "strew/error.hpp"

namespace strew::detail {

namespace fs = std::filesystem;

void refuse_to_write(const fs::path& path, std::error_code error) {
  throw ResourceError(text("cannot write ", path.string(), ": ", error.message()));
}

void remove_file(const fs::path& path) {
  if (std::error_code error; !fs::remove(path, error) && error)
    throw ResourceError(text("cannot remove ", path.string(), ": ", error.message()));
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

fs::path path_behind_temporary(const fs::path& temporary) {
  const std::string digits = temporary.stem().extension();
  const bool fits = temporary.extension() == ".tmp" && digits.size() > 1 && digits.size() <= 9 &&
                    digits.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
  return fits ? temporary.parent_path() / temporary.stem().stem() : fs::path();
}

void remove_leftover(const fs::path& temporary, bool is_alone) {
  std::error_code ignored;
  const auto yesterday = fs::file_time_type::clock::now() - std::chrono::hours(24);
  if (is_alone || last_write_time(temporary, ignored) < yesterday) fs::remove(temporary, ignored);
}

void remove_temporaries_beside(const fs::path& path, bool is_alone) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(fs::absolute(path).parent_path(), ignored)) {
    if (path_behind_temporary(entry.path().filename()) == path.filename())
      remove_leftover(entry.path(), is_alone);
  }
}

bool is_write_protected(const fs::path& path) {
  using enum fs::perms;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  return exists(status) &&
         (status.permissions() & (owner_write | group_write | others_write)) == none;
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

void replace_with_text(const fs::path& path, const std::function<void(std::ostream&)>& print) {
  const fs::path temporary = temporary_beside(path);
  std::ofstream out(temporary);
  print(out);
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

void replace_with_text(const fs::path& path, std::string_view content) {
  replace_with_text(path, [&](std::ostream& out) { out << content; });
}

}  // namespace strew::detail
