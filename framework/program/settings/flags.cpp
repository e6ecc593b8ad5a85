#include "framework/program/settings/flags.hpp"

#include <algorithm>
#include <cmath>

#include "ops/core/text.hpp"
#include "strew/config.hpp"

namespace strew::detail {

void add_version_and_footer(CLI::App& app) {
  app.set_version_flag("--version", text(app.get_name(), ' ', version, " (", backend, ")"));
  app.footer("Kokkos' own --kokkos-NAME=VALUE flags and OMP_NUM_THREADS work too.");
}

std::string refuse_empty(const std::string& value) { return value.empty() ? "it is empty" : ""; }

std::string without_leading_zeros(const std::string& number) {
  const std::size_t digits = std::min(number.find_first_not_of("0123456789"), number.size());
  return digits == 0 ? number : number.substr(std::min(number.find_first_not_of('0'), digits - 1));
}

std::optional<ExitCode> parse_flags(CLI::App& app, int argc, char** argv,
                                    std::vector<std::string>& for_kokkos) {
  std::vector<char*> own{argv[0]};
  for_kokkos = {argv[0]};
  for (int i = 1; i < argc; ++i) {
    if (std::string_view(argv[i]).starts_with("--kokkos-")) {
      for_kokkos.emplace_back(argv[i]);
    } else {
      own.push_back(argv[i]);
    }
  }
  try {
    app.parse(static_cast<int>(own.size()), own.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitCode::ok : ExitCode::bad_deck;
  }
  return std::nullopt;
}

void add_text_flag(CLI::App* command, const char* flag, const char* kind,
                   std::optional<std::string>& value, const char* help) {
  const auto keep = [&value](const std::string& given) { value = given; };
  command->add_option_function<std::string>(flag, keep, help)->type_name(kind)->check(refuse_empty);
}

void declare_overwrite(CLI::App* command, bool& overwrites) {
  command->add_flag("--overwrite", overwrites,
                    "Replace any file that is in the way, and remove those of an earlier run");
}

void declare_tolerance(CLI::App* command, std::optional<Tolerance>& tolerance) {
  const auto limit = [&](const char* flag, double Distance::*part, const char* help) {
    const auto set = [&tolerance, flag, part](double value) {
      if (!std::isfinite(value) || value < 0)
        throw CLI::ValidationError(flag, "it must be finite and not negative");
      if (!tolerance) tolerance = Distance{};
      if (auto* const distance = std::get_if<Distance>(&*tolerance)) distance->*part = value;
    };
    return command->add_option_function<double>(flag, set, help)->type_name("X");
  };
  const auto set_ulps = [&tolerance](int64_t count) {
    if (count < 0) throw CLI::ValidationError("--ulp", "it must not be negative");
    tolerance = Ulps{static_cast<std::uint64_t>(count)};
  };
  CLI::Option* const absolute = limit("--abs", &Distance::abs, "Allow this distance");
  CLI::Option* const relative =
      limit("--rel", &Distance::rel, "Allow this share of the expected magnitude, on top of --abs");
  command->add_option_function<int64_t>("--ulp", set_ulps, "Allow so many steps of the type")
      ->type_name("N")
      ->transform(without_leading_zeros)
      ->excludes(absolute, relative);
}

}  // namespace strew::detail
