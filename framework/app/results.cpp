#include "framework/app/results.hpp"

#include <cmath>
#include <iomanip>

#include "framework/batch/report/xml.hpp"
#include "framework/io/listing.hpp"
#include "framework/io/replace.hpp"

namespace strew::detail {

namespace fs = std::filesystem;

namespace {

constexpr const char* checksum_attribute = "checksum";

std::string checksum_text(const std::vector<StoredField>& fields) {
  std::uint64_t sum = 0;
  for (const StoredField& field : fields) sum += field.checksum;
  return text(sum);
}

bool holds_snapshot(const fs::path& path, const Snapshot& snapshot) {
  try {
    return root_attribute(path, checksum_attribute) == checksum_text(snapshot.fields);
  } catch (const DataError&) {
    return false;
  }
}

}  // namespace

Results::Results(Ranks& ranks, fs::path output, OutputPaths paths, std::vector<fs::path> inputs,
                 std::optional<app::MeshKind> mesh)
    : ranks_(ranks),
      named_(std::move(output)),
      paths_(std::move(paths)),
      inputs_(std::move(inputs)),
      mesh_(mesh) {
  if (mesh_) check_xdmf_path();
  ranks_.collectively([&] {
    if (ranks_.is_first()) lock_.emplace(paths_.resume, paths_.output);
  });
}

Results::~Results() {
  output_.reset();
  if (lock_ && lock_->lines().empty()) lock_->remove();
}

fs::path Results::beside_output(const std::string& ending) const {
  fs::path path = named_.extension() == ".h5" ? fs::path(named_).replace_extension() : named_;
  return path += ending;
}

fs::path Results::snapshot_path(std::size_t number) const {
  return beside_output(text('.', std::setfill('0'), std::setw(5), number, ".h5"));
}

fs::path Results::history_path() const {
  return checked_replace_target(beside_output(".history.csv"), inputs_);
}

void Results::check_xdmf_path() {
  const std::string name = named_.filename();
  if (name.find(':') != std::string::npos) {
    throw DeckError(text("cannot write ", named_.string(),
                         ": a .xdmf file could not refer to a name with a colon"));
  }
  if (xml_characters(name) != name) {
    throw DeckError(text("cannot write ", named_.string(),
                         ": a .xdmf file can refer only to a name of printable UTF-8"));
  }
  // An input's own description must not be overwritten either.
  std::vector<fs::path> kept = inputs_;
  for (fs::path input : inputs_) {
    if (std::error_code ignored; exists(input.replace_extension(".xdmf"), ignored))
      kept.push_back(input);
  }
  xdmf_ = checked_replace_target(beside_output(".xdmf"), kept);
}

FieldFile& Results::output(Context& context) {
  if (!output_) output_.emplace(context, ranks_, paths_.resume / "output.tmp", paths_.output);
  return *output_;
}

void Results::save(Context& context, const app::NamedArray& field) { output(context).write(field); }

void Results::add_snapshot(Context& context, double time,
                           const std::vector<app::NamedArray>& fields,
                           const Attributes& attributes) {
  if (!std::isfinite(time) || (!snapshots_.empty() && time < snapshots_.back().time))
    reject("the time of a snapshot is ", time,
           ", but must be finite and not before the last one's");
  if (!snapshots_.empty() && time == snapshots_.back().time) snapshots_.pop_back();
  if (xdmf_.empty()) check_xdmf_path();
  const fs::path path = ranks_.run_on_root(
      [&] { return checked_replace_target(snapshot_path(snapshots_.size()), inputs_).string(); });
  FieldFile file(context, ranks_, path.string() + ".tmp", path);
  for (const app::NamedArray& field : fields) file.write(field);
  Attributes timed = attributes;
  timed["time"] = text(std::setprecision(17), time);
  timed[checksum_attribute] = checksum_text(file.fields());
  file.publish(timed);
  snapshots_.push_back({time, file.fields()});
  if (ranks_.allgather<int>(Clock::now() >= next_description_).front() != 0) describe_snapshots();
}

std::vector<fs::path> Results::take_over(std::vector<Snapshot> snapshots) {
  snapshots_ = std::move(snapshots);
  std::vector<fs::path> lost;
  for (std::size_t i = 0; ranks_.is_first() && i < snapshots_.size(); ++i) {
    if (!holds_snapshot(snapshot_path(i), snapshots_[i])) lost.push_back(snapshot_path(i));
  }
  return lost;
}

void Results::write_xdmf(const std::string& content) {
  ranks_.collectively([&] {
    if (ranks_.is_first()) replace_with_text(xdmf_, content);
  });
}

void Results::describe_snapshots() {
  if (snapshots_.empty()) return;
  if (xdmf_.empty()) check_xdmf_path();
  const auto start = Clock::now();
  write_xdmf(xdmf_text(mesh_.value_or(app::MeshKind::grid), snapshots_,
                       [&](std::size_t i) { return snapshot_path(i).filename().string(); }));
  // The description grows with every snapshot, so it gets only a share of the time.
  constexpr int pause_factor = 20;
  next_description_ = Clock::now() + pause_factor * (Clock::now() - start);
}

std::vector<fs::path> Results::publish(Context& context, const Attributes& attributes) {
  output(context).publish(attributes);
  describe_snapshots();
  if (mesh_ && snapshots_.empty()) {
    write_xdmf(xdmf_text(*mesh_, {{std::nullopt, output_->fields()}},
                         [&](std::size_t /*i*/) { return named_.filename().string(); }));
  }
  if (xdmf_.empty()) return {paths_.output};
  return {paths_.output, xdmf_};
}

}  // namespace strew::detail
