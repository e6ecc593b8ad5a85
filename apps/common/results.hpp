#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "framework/io/writer.hpp"

namespace strew::app {

/// An application's output file, which is written atomically. With an empty path, nothing is saved.
class Results {
 public:
  /// Throws if the file, or its companion with that extension, cannot be written or is an input.
  Results(const std::filesystem::path& path, const std::string& companion_extension,
          const std::vector<std::filesystem::path>& inputs);
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;
  ~Results();

  void save(Context& context, const std::string& name, const ConstTensor& values);
  void save_companion(std::string content) { companion_text_ = std::move(content); }
  [[nodiscard]] const std::string& file_name() const { return file_name_; }

  void publish(Context& context, const std::string& program, const std::string& flags);

 private:
  detail::OutputFile& file();

  std::string file_name_;
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  std::filesystem::path companion_;
  std::string companion_text_;
  detail::Ranks alone_;
  std::optional<detail::OutputFile> file_;
};

}  // namespace strew::app
