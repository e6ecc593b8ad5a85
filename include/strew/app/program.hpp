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

/// The range of a numeric parameter: `least` and `most` are inclusive, and `above` is exclusive.
/// The value must always be finite.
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

  ///@{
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
  ///@}

  ///@{
  /// If `name` is given, `other` must be given too (`needs`), or must not be (`excludes`).
  void needs(const std::string& name, const std::string& other);
  void excludes(const std::string& name, const std::string& other);
  ///@}

  /// Allows the parameter to change when a run is resumed with --resume. Raising the number of
  /// steps then continues even a finished run; the new number must exceed the steps that are done.
  /// No step may depend on its value.
  void may_change(const std::string& name);

  /// Declares the snapshots' kind of mesh. If the run writes no snapshots, the XDMF file describes
  /// the output file instead.
  void draws(MeshKind mesh);

  /// Makes `main` initialise MPI too, with MPI_THREAD_FUNNELED. If strew was built without MPI, the
  /// program is one rank.
  void uses_mpi();
  /// The same, but only under a launcher such as mpirun. A run on several ranks is then refused
  /// unless `condition` holds for the parameters. `in_words`, such as "--order exact", describes
  /// the condition in that error.
  void uses_mpi_if(std::function<bool()> condition, const std::string& in_words = "");

  /// Reads the flags, starts Kokkos, does the work, and returns the exit code.
  int main(int argc, char** argv, const std::function<void(Run&)>& work);

 private:
  std::unique_ptr<detail::Declarations> declarations_;
};

}  // namespace app
}  // namespace strew
