#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/sandbox.hpp"

namespace strew::test {

/// A deck of many steps, each of which needs the one before, and its output as golden.h5.
class LongRun : public Sandbox {
 protected:
  static constexpr int steps = 90;

  void SetUp() override;

  /// Runs deck.toml with --resume, expects the golden bits, and returns how many steps were
  /// skipped.
  int resume(const std::string& before = "");

  [[nodiscard]] nlohmann::json report() const { return nlohmann::json::parse(read("r.json")); }
  [[nodiscard]] int count_in_report(const char* key, const nlohmann::json& value) const;

  /// Shell code that runs `commands` with 1 MiB of disk at ./small, where `strew` is the command.
  /// Empty if this system does not let a user mount one.
  [[nodiscard]] std::string on_small_disk(const std::string& commands) const;
};

}  // namespace strew::test
