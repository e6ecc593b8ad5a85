#pragma once

// The command line of an application, and its `main`.

#include <functional>
#include <initializer_list>
#include <memory>

#include "apps/common/run.hpp"

namespace strew::app {

class Program {
 public:
  /// Every program has --output, --help, --version and Kokkos' flags.
  Program(const std::string& name, const std::string& purpose);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  // These declare flags. The variable's current value is the flag's default.
  void count(const std::string& flag, int& value, const std::string& help, int least = 1,
             int most = 1 << 30);
  void positive(const std::string& flag, double& value, const std::string& help);
  void dataset(const std::string& flag, Input& input, const std::string& help);

  void needs(const std::string& flag, const std::string& other);
  void excludes(const std::string& flag, std::initializer_list<std::string> others);

  /// With --output, the program also writes a companion file, such as an XDMF description. Its name
  /// is the output's, with this extension in place of any .h5.
  void writes_companion(const std::string& extension);

  /// Starts Kokkos, does the work, and returns the exit code.
  int main(int argc, char** argv, const std::function<void(Run&)>& work);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace strew::app
