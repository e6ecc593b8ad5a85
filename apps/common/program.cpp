#include "apps/common/program.hpp"

#include <CLI/CLI.hpp>
#include <cmath>

#include "apps/common/flags.hpp"
#include "apps/common/results.hpp"
#include "framework/batch/run/startup.hpp"
#include "framework/io/dataset.hpp"

namespace strew::app {

using detail::DatasetSource;
using detail::ExitCode;

struct Program::Parser {
  CLI::App app;
  std::string output{};
  std::string companion{};
  std::vector<std::filesystem::path> files_read{};
};

Program::Program(const std::string& name, const std::string& purpose)
    : parser_(new Parser{CLI::App(purpose, name)}) {
  CLI::App& app = parser_->app;
  detail::add_version_and_footer(app);
  app.add_option("--output", parser_->output, "Write the results to this HDF5 file")
      ->type_name("FILE")
      ->check(detail::refuse_empty);
}

Program::~Program() = default;

void Program::count(const std::string& flag, int& value, const std::string& help, int least,
                    int most) {
  parser_->app.add_option(flag, value, help)
      ->type_name("N")
      ->transform(detail::without_leading_zeros)
      ->check(CLI::Range(least, most).description(""))
      ->capture_default_str();
}

void Program::positive(const std::string& flag, double& value, const std::string& help) {
  const auto set = [&value, flag](double given) {
    if (!std::isfinite(given) || given <= 0)
      throw CLI::ValidationError(flag, "it must be finite and above 0");
    value = given;
  };
  parser_->app.add_option_function<double>(flag, set, help)
      ->type_name("X")
      ->default_str(text(value));
}

void Program::dataset(const std::string& flag, Input& input, const std::string& help) {
  const auto set = [this, &input, flag](const std::string& place) {
    const DatasetSource source = DatasetSource::parse(place);
    if (source.dataset.empty())
      throw CLI::ValidationError(flag, text("'", place, "' is not of the form FILE:/DATASET"));
    input = {flag, place};
    for (auto& file : backing_files(source)) parser_->files_read.push_back(std::move(file));
  };
  parser_->app.add_option_function<std::string>(flag, set, help)->type_name("FILE:/DATASET");
}

void Program::needs(const std::string& flag, const std::string& other) {
  parser_->app.get_option(flag)->needs(other);
}

void Program::excludes(const std::string& flag, std::initializer_list<std::string> others) {
  for (const std::string& other : others) parser_->app.get_option(flag)->excludes(other);
}

void Program::writes_companion(const std::string& extension) { parser_->companion = extension; }

int Program::main(int argc, char** argv, const std::function<void(Run&)>& work) {
  CLI::App& app = parser_->app;
  return detail::guarded_main(app.get_name(), [&] {
    std::vector<std::string> kokkos_flags;
    if (const auto answered = detail::parse_flags(app, argc, argv, kokkos_flags)) return *answered;
    Results results(parser_->output, parser_->companion, parser_->files_read);
    detail::Backend started(kokkos_flags);
    Run run(started.context(), results);
    work(run);
    run.print_times();
    results.publish(started.context(), app.get_name(), app.config_to_str());
    return run.has_failed() ? ExitCode::mismatch : ExitCode::ok;
  });
}

}  // namespace strew::app
