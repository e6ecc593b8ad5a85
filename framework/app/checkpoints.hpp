#pragma once

#include "framework/app/checkpoint_record.hpp"
#include "framework/app/parameters.hpp"
#include "strew/app/state.hpp"

namespace strew::detail {

/// Reads every input once, for its checksum. It is collective.
RunIdentity identity_of(Ranks& ranks, const Declarations& program);

/// The file OUTPUT.resume/checkpoint.h5, which each new checkpoint replaces whole. All members are
/// collective.
class Checkpoints {
 public:
  Checkpoints(Ranks& ranks, const std::filesystem::path& folder, RunIdentity identity);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool exists() const;

  /// Throws DeckError if it is of another program, parameters or inputs, and DataError if it is
  /// damaged.
  [[nodiscard]] CheckpointRecord read_record() const;
  void restore(Context& context, const CheckpointRecord& record,
               const app::StateFunction& state) const;

  /// It fills in the record's identity and state.
  void write(Context& context, CheckpointRecord record, const app::StateFunction& state,
             Attributes attributes) const;

  void remove() const;

 private:
  void restore(Context& context, const StoredField& stored, const app::NamedArray& variable) const;
  [[nodiscard]] std::string refusal(const std::string& why) const;

  Ranks& ranks_;
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  RunIdentity identity_;
};

}  // namespace strew::detail
