#pragma once

#include <filesystem>
#include <map>

#include "framework/io/dataset/dataset.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/process.hpp"

namespace strew::test {

// The variables STREW_COMMAND and STREW_TEST_DATA say where these are, if the tests have been moved
// since they were built.
std::filesystem::path command_path();
std::filesystem::path from_h5py();

ConstTensor read_dataset(const std::filesystem::path& file, const std::string& name);

/// A fresh folder in which to run the real command.
class Sandbox : public testing::Test {
 protected:
  struct Run {
    int code;
    std::string out;
    std::string err;
  };

  void SetUp() override;
  void TearDown() override;

  /// `before` is shell code that runs first.
  [[nodiscard]] Run strew(const std::string& arguments, const std::string& before = "") const;

  /// The same for a program beside the command.
  [[nodiscard]] Run program(const std::string& name, const std::string& arguments,
                            const std::string& before = "") const;

  /// The command, without waiting. `launcher` is a command that runs strew.
  [[nodiscard]] Process start(const std::string& arguments, const std::string& launcher = "") const;

  /// Writes deck.toml, with the output out.h5 and these steps, and runs it.
  [[nodiscard]] Run run(const std::string& steps, const std::string& flags = "",
                        const std::string& before = "") const;

  /// Leaves the output of some other run in out.h5, and returns its bytes.
  [[nodiscard]] std::string earlier_output() const;

  void write(const std::string& file, const std::string& content) const;
  void store(const std::string& file, const std::map<std::string, ConstTensor>& datasets) const;
  [[nodiscard]] std::string read(const std::string& file) const;
  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] ConstTensor output(const std::string& name,
                                   const std::string& file = "out.h5") const {
    return read_dataset(folder_ / file, name);
  }
  /// A root attribute of out.h5.
  [[nodiscard]] std::string attribute(const char* name) const;

  std::filesystem::path folder_;
};

/// A step that looks `index` up in `input`, followed by further lines.
std::string lookup(const std::string& name, const std::string& input, const std::string& index,
                   const std::string& rest = "");

}  // namespace strew::test
