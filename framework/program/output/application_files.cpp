#include "framework/program/output/application_files.hpp"

#include <charconv>
#include <iomanip>

#include "framework/io/dataset/listing.hpp"
#include "framework/io/files/replace.hpp"

namespace strew::detail {

namespace fs = std::filesystem;

ApplicationFiles::ApplicationFiles(fs::path output)
    : named_(std::move(output)), folder_(resume_folder_of(named_)) {}

fs::path ApplicationFiles::beside_output(const std::string& ending) const {
  fs::path path = named_.extension() == ".h5" ? fs::path(named_).replace_extension() : named_;
  return path += ending;
}

fs::path ApplicationFiles::snapshot(std::size_t number) const {
  return beside_output(text('.', std::setfill('0'), std::setw(5), number, ".h5"));
}

std::optional<std::size_t> ApplicationFiles::snapshot_number(const fs::path& name) const {
  const std::string digits = name.stem().extension();
  std::size_t number = 0;
  if (digits.empty()) return std::nullopt;
  std::from_chars(digits.data() + 1, digits.data() + digits.size(), number);
  return snapshot(number).filename() == name ? std::optional(number) : std::nullopt;
}

std::map<std::size_t, fs::path> ApplicationFiles::named_as_snapshots() const {
  std::map<std::size_t, fs::path> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(absolute(named_).parent_path(), ignored)) {
    if (const auto number = snapshot_number(entry.path().filename()))
      found[*number] = snapshot(*number);
  }
  return found;
}

std::vector<fs::path> ApplicationFiles::series(std::size_t first, bool has_history) const {
  std::vector<fs::path> files;
  for (const auto& [number, path] : named_as_snapshots()) {
    if (number >= first && is_of_kind(path, FileKind::snapshot)) files.push_back(path);
  }
  if (has_history && is_of_kind(history(), FileKind::history)) files.push_back(history());
  return files;
}

bool ApplicationFiles::is_unfinished() const {
  std::error_code ignored;
  return exists(checkpoint(), ignored) && !exists(end_mark(), ignored);
}

void ApplicationFiles::protect_checkpoint() const {
  if (is_unfinished())
    refuse_to_lose(checkpoint(), "is the checkpoint of a run that has not finished");
}

void ApplicationFiles::remove(const std::vector<fs::path>& inputs, bool overwrites) const {
  // The checkpoint goes first, so that a kill cannot leave it without its snapshots and history.
  std::vector<fs::path> files{checkpoint(), start_mark(), end_mark()};
  for (fs::path& file : series()) files.push_back(std::move(file));
  std::error_code ignored;
  for (std::size_t i = 0; overwrites && is_regular_file(snapshot(i), ignored); ++i) {
    if (!root_attributes_among(snapshot(i), {})) files.push_back(snapshot(i));
  }
  if (is_of_kind(xdmf(), FileKind::xdmf)) files.push_back(xdmf());
  for (const fs::path& file : files) {
    if (!is_among(file, inputs)) remove_file(file);
  }
}

void ApplicationFiles::remove_temporaries(bool is_alone) const {
  std::error_code ignored;
  for (const fs::path& file : {checkpoint(), start_mark(), end_mark(), folder_ / "output"})
    remove_temporaries_beside(file, is_alone);
  for (const auto& entry : fs::directory_iterator(absolute(named_).parent_path(), ignored)) {
    const fs::path name = path_behind_temporary(entry.path().filename());
    if (snapshot_number(name) || name == xdmf().filename() || name == history().filename())
      remove_leftover(entry.path(), is_alone);
  }
}

}  // namespace strew::detail
