#include "apps/common/results.hpp"

#include <iostream>

#include "framework/batch/report/origin.hpp"
#include "framework/batch/report/xml.hpp"
#include "framework/batch/resume/output_paths.hpp"
#include "framework/core/host_tensor.hpp"
#include "framework/core/text.hpp"
#include "framework/io/replace.hpp"

namespace strew::app {

using namespace detail;
namespace fs = std::filesystem;

Results::Results(const fs::path& path, const std::string& companion_extension,
                 const std::vector<fs::path>& inputs)
    : file_name_(path.filename()) {
  if (path.empty()) return;
  path_ = checked_replace_target(path, inputs);
  if (companion_extension.empty()) return;
  if (file_name_.find(':') != std::string::npos) {
    throw DeckError(text("cannot write ", path.string(), ": a ", companion_extension,
                         " file could not refer to a name with a colon"));
  }
  if (xml_characters(file_name_) != file_name_) {
    throw DeckError(text("cannot write ", path.string(), ": a ", companion_extension,
                         " file can refer only to a name of printable UTF-8"));
  }
  // An input's companion file must not be overwritten either.
  std::vector<fs::path> kept = inputs;
  for (fs::path input : inputs) {
    if (std::error_code ignored; exists(input.replace_extension(companion_extension), ignored))
      kept.push_back(input);
  }
  companion_ = path.extension() == ".h5" ? fs::path(path).replace_extension() : path;
  companion_ = checked_replace_target(companion_ += companion_extension, kept);
}

Results::~Results() {
  file_.reset();
  if (std::error_code ignored; !temporary_.empty()) fs::remove(temporary_, ignored);
}

OutputFile& Results::file() {
  if (file_) return *file_;
  temporary_ = temporary_beside(path_);
  return file_.emplace(alone_, temporary_, path_);
}

void Results::save(Context& context, const std::string& name, const ConstTensor& values) {
  if (path_.empty()) return;
  context.fence();
  file().write(name, values.shape(), packed(Runtime::of(context).in_memory(values, Memory::host)));
}

void Results::publish(Context& context, const std::string& program, const std::string& flags) {
  if (path_.empty()) return;
  file().close(
      with_provenance({{"program", program}, {"flags", flags}}, Runtime::of(context).device));
  if (const std::error_code error = move_into_place(temporary_, path_))
    throw ResourceError(text("cannot write ", path_.string(), ": ", error.message()));
  std::cout << "wrote " << path_.string() << '\n';
  if (companion_.empty()) return;
  replace_with_text(companion_, companion_text_);
  std::cout << "wrote " << companion_.string() << '\n';
}

}  // namespace strew::app
