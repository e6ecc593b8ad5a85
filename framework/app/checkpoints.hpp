#pragma once

#include "framework/app/checkpoint_index.hpp"
#include "framework/app/checkpoint_record.hpp"
#include "framework/app/parameters.hpp"
#include "framework/program/output/application_files.hpp"
#include "strew/app/state.hpp"

namespace strew::detail {

/// Reads every input, for its checksum. It is collective.
RunIdentity identity_of(Ranks& ranks, const Declarations& program);

/// The file OUTPUT.resume/checkpoint.h5, which each new checkpoint replaces atomically. All members
/// are collective.
class Checkpoints {
 public:
  /// `index` is that of the file, if it has been read already.
  Checkpoints(Ranks& ranks, std::filesystem::path path, RunIdentity identity,
              CheckpointIndex index);

  [[nodiscard]] const RunIdentity& identity() const { return identity_; }
  [[nodiscard]] bool exists() const;

  /// Throws DeckError if it is of another program, parameters or inputs, and DataError if it is
  /// damaged.
  [[nodiscard]] CheckpointRecord read_record();
  void restore(Context& context, const CheckpointRecord& record,
               const app::StateFunction& state) const;

  /// Fills in the record's identity and state. With `place`, it writes there instead.
  void write(Context& context, CheckpointRecord record, const app::StateFunction& state,
             Attributes attributes, const std::filesystem::path& place = {}) const;

  /// The message for a checkpoint that cannot be used.
  [[nodiscard]] std::string refusal(const std::string& why) const;

 private:
  void restore(Context& context, const StoredField& stored, const app::NamedArray& variable) const;

  Ranks& ranks_;
  std::filesystem::path path_;
  RunIdentity identity_;
  CheckpointIndex index_;
};

}  // namespace strew::detail
