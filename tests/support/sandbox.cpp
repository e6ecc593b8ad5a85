#include "tests/support/sandbox.hpp"

#include <sys/wait.h>
#include <algorithm>
#include <fstream>

#include "framework/io/dataset/listing.hpp"
#include "framework/io/hdf5/hdf5.hpp"
#include "framework/io/tensors/writer.hpp"
#include "text_macros.hpp"

namespace strew::test {
namespace {

std::filesystem::path path_in(const char* variable, const char* as_built) {
  const char* const set = std::getenv(variable);
  return set != nullptr ? set : as_built;
}

}  // namespace

std::filesystem::path command_path() { return path_in("STREW_COMMAND", STREW_COMMAND); }
std::filesystem::path from_h5py() {
  return path_in("STREW_TEST_DATA", STREW_TEST_DATA) / "from_h5py.h5";
}

ConstTensor read_dataset(const std::filesystem::path& file, const std::string& name) {
  const Dataset dataset({file, name});
  return dataset.read(Window::onto(dataset.shape()));
}

void Sandbox::SetUp() {
  std::string name = testing::TempDir() + "strew test XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  folder_ = name;
}

void Sandbox::TearDown() { std::filesystem::remove_all(folder_); }

Sandbox::Run Sandbox::strew(const std::string& arguments, const std::string& before) const {
  return program(command_path().filename(), arguments, before);
}

Sandbox::Run Sandbox::program(const std::string& name, const std::string& arguments,
                              const std::string& before) const {
  const std::string line =
      text("cd ", folder_, "; ", before, ' ', command_path().replace_filename(name), ' ', arguments,
           " >.out 2>.err");
  const int status = std::system(line.c_str());
  return {WEXITSTATUS(status), read(".out"), read(".err")};
}

Process Sandbox::start(const std::string& arguments, const std::string& launcher) const {
  return Process(
      text("cd ", folder_, "; exec ", launcher, ' ', command_path(), ' ', arguments, " 2>.err"));
}

Sandbox::Run Sandbox::run(const std::string& steps, const std::string& flags,
                          const std::string& before) const {
  write("deck.toml", "output = 'out.h5'\n" + steps);
  return strew("run deck.toml " + flags, before);
}

void Sandbox::write(const std::string& file, const std::string& content) const {
  std::ofstream(folder_ / file) << content;
}

void Sandbox::store(const std::string& file,
                    const std::map<std::string, ConstTensor>& datasets) const {
  Context context;
  Ranks alone;
  std::filesystem::remove(folder_ / file);
  OutputFile out(alone, folder_ / file, file);
  for (const auto& [name, tensor] : datasets)
    out.write(Runtime::of(context), name, tensor.shape(), tensor);
  out.close();
}

std::string Sandbox::earlier_output() const {
  Ranks alone;
  std::filesystem::remove(folder_ / "out.h5");
  OutputFile(alone, folder_ / "out.h5", "out.h5").close({{"strew_version", "earlier"}});
  return read("out.h5");
}

std::string Sandbox::read(const std::string& file) const {
  std::ostringstream content;
  content << std::ifstream(folder_ / file).rdbuf();
  return content.str();
}

std::vector<std::string> Sandbox::files() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (const std::string name = entry.path().filename(); name.front() != '.')
      names.push_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string Sandbox::attribute(const char* name) const {
  const Handle root = open_object({folder_ / "out.h5", "/"});
  const Handle stored(H5Aopen(*root, name, H5P_DEFAULT));
  char* characters = nullptr;
  if (!stored || H5Aread(*stored, *Handle(H5Aget_type(*stored)), &characters) < 0) return "(none)";
  std::string value = characters;
  H5free_memory(characters);
  return value;
}

std::string lookup(const std::string& name, const std::string& input, const std::string& index,
                   const std::string& rest) {
  return text("[[step]]\nname = '", name, "'\nop = 'index_select'\ninput = ", input,
              "\nindex = ", index, '\n', rest, '\n');
}

}  // namespace strew::test
