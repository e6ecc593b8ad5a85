#include "framework/app/checkpoints.hpp"

#include <numeric>

#include "framework/app/state_visitor.hpp"
#include "framework/io/files/raw_result.hpp"
#include "framework/io/tensors/staging.hpp"
#include "framework/program/process/sharding.hpp"
#include "ops/core/names.hpp"

namespace strew::detail {
namespace {

std::uint64_t sum_over(Ranks& ranks, std::uint64_t mine) {
  const auto all = ranks.allgather(mine);
  return std::accumulate(all.begin(), all.end(), std::uint64_t{0});
}

/// Covers the shape, the type, the values and their packing, but not the path, so an input may be
/// moved. The blocks are dealt to the ranks round-robin.
std::uint64_t checksum_of_input(Ranks& ranks, const DatasetSource& source) {
  std::optional<Dataset> dataset;
  try {
    dataset.emplace(source);
  } catch (const DatasetError& error) {
    if (error.kind() == DatasetError::Kind::unreadable) throw;
    // It is a compound dataset or a group, of which the program may read any part: hash the file.
    const RawResult bytes{
        source.file, 0, DType::uint8, {static_cast<int64_t>(file_size(source.file))}};
    return sum_over(
        ranks, checksum_in_file(bytes, rows_for(ranks, Sharding::even, bytes.shape)).value_or(0));
  }
  std::uint64_t sum = 0;
  int64_t turn = 0;
  for_each_block(dataset->shape(), Dataset::block_elements, [&](const Window& block) {
    if (turn++ % ranks.size() != ranks.rank()) return;
    sum += checksum_of(dataset->read(block), block.offset);
    // Runs of format 1 did not decode inputs, so their checksums must differ if decoding matters.
    if (dataset->needs_decoding(block))
      sum += checksum_of(dataset->missing_in(block), block.offset);
  });
  const std::string& packing = dataset->packing().description();
  std::vector<int64_t> facts(dataset->shape().begin(), dataset->shape().end());
  facts.push_back(static_cast<int64_t>(dataset->dtype()));
  facts.insert(facts.end(), packing.begin(), packing.end());
  return sum_over(ranks, sum) ^ checksum_of(app::tensor_of(facts), 0);
}

}  // namespace

RunIdentity identity_of(Ranks& ranks, const Declarations& program) {
  RunIdentity identity{program.name,
                       program.parameters.values(),
                       {},
                       program.parameters.defaults(),
                       program.parameters.changeable()};
  for (const auto& [name, source] : program.parameters.inputs())
    identity.inputs[name] = checksum_of_input(ranks, source);
  return identity;
}

Checkpoints::Checkpoints(Ranks& ranks, std::filesystem::path path, RunIdentity identity,
                         CheckpointIndex index)
    : ranks_(ranks),
      path_(std::move(path)),
      identity_(std::move(identity)),
      index_(std::move(index)) {}

bool Checkpoints::exists() const {
  std::error_code ignored;
  return ranks_.of_first_rank(std::filesystem::exists(path_, ignored));
}

std::string Checkpoints::refusal(const std::string& why) const {
  return text("cannot resume from ", path_.string(), ": ", why,
              "; to start afresh, give --overwrite in place of --resume");
}

CheckpointRecord Checkpoints::read_record() {
  if (!index_.is_current(path_)) index_ = CheckpointIndex::of(path_);
  CheckpointRecord record;
  try {
    if (!index_.fault.empty()) throw DataError(index_.fault);
    record = CheckpointRecord::parse(index_.record);
  } catch (const DataError& error) {
    throw DataError(refusal(error.what()));
  }
  // Format 1 cannot tell whether a changed parameter has made an earlier loop longer.
  const bool is_exact = record.loops.empty() && record.loop > 0;
  if (const auto found = identity_.differences_from(record.identity, is_exact); !found.empty())
    throw DeckError(refusal(found));
  return record;
}

void Checkpoints::restore(Context& context, const CheckpointRecord& record,
                          const app::StateFunction& state) const {
  std::map<std::string, const StoredField*> unclaimed;
  for (const StoredField& stored : record.state) unclaimed[stored.name] = &stored;
  const auto restore_one = [&](const app::NamedArray& variable) {
    const auto stored = unclaimed.extract(variable.name);
    if (!stored) throw DeckError(refusal(text("it lacks the state '", variable.name, "'")));
    restore(context, *stored.mapped(), variable);
  };
  StateVisitor::pass(state, ranks_, restore_one, &record.state);
  if (!unclaimed.empty())
    throw DeckError(refusal(text("it also has the state '", unclaimed.begin()->first, "'")));
}

void Checkpoints::restore(Context& context, const StoredField& stored,
                          const app::NamedArray& variable) const {
  const ConstTensor own = as_numbers(variable.values);
  const FieldPart part(ranks_, {stored.name, own, variable.rows});
  if (own.dtype() != stored.dtype || part.whole != stored.shape) {
    throw DeckError(
        refusal(text("its state '", stored.name, "' is ", name_of(stored.dtype), ' ', stored.shape,
                     ", but is now ", name_of(own.dtype()), ' ', part.whole)));
  }
  const std::string damage = refusal(text("its state '", stored.name, "' is damaged"));
  if (!index_.offsets.contains(stored.name)) throw DataError(damage);
  const RawResult raw{path_, index_.offsets.at(stored.name), stored.dtype, stored.shape};
  std::uint64_t mine = 0;
  for_each_part(own, [&](Window block, const ConstTensor& to) {
    block.offset += part.position();
    Tensor values;
    try {
      values = read_block(raw, block);
    } catch (const DataError&) {
      throw DataError(damage);
    }
    mine += checksum_of(values, block.offset);
    // State::keep takes only variables that may be written.
    assign_from_host(
        context, {const_cast<void*>(to.data()), to.dtype(), to.shape(), to.strides(), to.memory()},
        values);
  });
  if ((variable.rows == app::Rows::share ? sum_over(ranks_, mine) : mine) != stored.checksum)
    throw DataError(damage);
}

void Checkpoints::write(Context& context, CheckpointRecord record, const app::StateFunction& state,
                        Attributes attributes, const std::filesystem::path& place) const {
  FieldFile file(context, ranks_, path_, place.empty() ? path_ : place);
  StateVisitor::pass(state, ranks_, [&](const app::NamedArray& variable) { file.write(variable); });
  record.identity = identity_;
  record.state = file.fields();
  attributes[checkpoint_attribute] = record.json();
  file.publish(attributes);
}

}  // namespace strew::detail
