#pragma once

// A program's own parameters, from flags and from a TOML file.

#include <filesystem>
#include <map>
#include <set>
#include <variant>

#include "framework/io/dataset/dataset.hpp"
#include "strew/app/program.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace strew::detail {

struct Parameter {
  std::string name;
  std::variant<int*, std::int64_t*, double*, bool*, std::string*, Order*, app::Input*> value;
  std::string help;
  app::Limits limits{};
};

/// Failures throw DeckError.
class Parameters {
 public:
  struct Rule {
    std::string name;
    std::string other;
    bool is_needed;  ///< else it is excluded
  };

  void add(Parameter parameter) { all_.push_back(std::move(parameter)); }
  void add(Rule rule) { rules_.push_back(std::move(rule)); }
  void allow_change(const std::string& name) { changeable_.insert(name); }

  void declare_flags(CLI::App& flags);

  /// After the flags are parsed: takes what they left out from the file, if there is one, and
  /// checks the rules.
  void complete(CLI::App& flags, const std::filesystem::path& file);

  /// The value of each parameter except the datasets, in TOML syntax.
  [[nodiscard]] std::map<std::string, std::string> values() const;

  /// The same, before any flag was read.
  [[nodiscard]] const std::map<std::string, std::string>& defaults() const { return defaults_; }

  /// Those that may differ from a checkpoint's.
  [[nodiscard]] const std::set<std::string>& changeable() const { return changeable_; }

  /// The datasets that were given.
  [[nodiscard]] std::map<std::string, DatasetSource> inputs() const;

  /// A parameter file that repeats the run from any folder.
  [[nodiscard]] std::string as_file() const;

 private:
  static void declare_input(CLI::App& flags, const Parameter& parameter, app::Input& input);
  void read_file(CLI::App& flags, const std::filesystem::path& file) const;

  std::vector<Parameter> all_;
  std::vector<Rule> rules_;
  std::map<std::string, std::string> defaults_;
  std::set<std::string> changeable_;
  std::set<std::string> excluded_;  ///< commented out by `as_file`, as they would break a rule
};

/// All that a Program is told before its `main`.
struct Declarations {
  std::string name;
  std::string purpose;
  Parameters parameters{};
  std::optional<app::MeshKind> mesh{};
  bool uses_mpi = false;
  std::function<bool()> may_use_mpi{};
  std::string sharing{};  ///< the condition of `may_use_mpi`, for messages
};

}  // namespace strew::detail
