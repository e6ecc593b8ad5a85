#pragma once

#include <limits>
#include <memory>

#include "strew/app/input.hpp"
#include "strew/app/run.hpp"

namespace strew {
namespace detail {
struct Declarations;
}

namespace app {

/// The values that a number may have. It must always be finite.
struct Limits {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  double above = -std::numeric_limits<double>::infinity();
};
inline constexpr Limits positive{.above = 0};

/// The command line of an application, and its `main`.
class Program {
 public:
  Program(const std::string& name, const std::string& purpose);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Declares the flag --NAME, and the key NAME of a parameter file. The variable's current value
  /// is the default, and it is set before the work starts.
  void parameter(const std::string& name, int& value, const std::string& help, Limits limits = {});
  void parameter(const std::string& name, std::int64_t& value, const std::string& help,
                 Limits limits = {});
  void parameter(const std::string& name, double& value, const std::string& help,
                 Limits limits = {});
  void parameter(const std::string& name, bool& value, const std::string& help);
  void parameter(const std::string& name, std::string& value, const std::string& help);
  void parameter(const std::string& name, Order& value, const std::string& help);
  void parameter(const std::string& name, Input& value, const std::string& help);

  /// If the first parameter is given, the second must be, or must not be.
  void needs(const std::string& name, const std::string& other);
  void excludes(const std::string& name, const std::string& other);

  /// Lets the parameter differ from that of the run that --resume goes on from. For the number of
  /// steps, a larger one then continues even a finished run. No step must depend on it.
  void may_change(const std::string& name);

  /// Says what the snapshots live on. If there are none, the XDMF file describes the output itself.
  void draws(MeshKind mesh);

  /// Starts MPI too, if strew was built with it.
  void uses_mpi();
  /// The same, but only under a launcher such as mpirun, and if the parameters meet the condition.
  /// If they do not, a run on several ranks is refused, with the condition `in_words`.
  void uses_mpi_if(std::function<bool()> condition, const std::string& in_words = "");

  /// Reads the flags, starts Kokkos, does the work, and returns the exit code.
  int main(int argc, char** argv, const std::function<void(Run&)>& work);

 private:
  std::unique_ptr<detail::Declarations> declarations_;
};

}  // namespace app
}  // namespace strew
