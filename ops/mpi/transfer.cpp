#include "ops/mpi/transfer.hpp"

#include <algorithm>
#include <utility>

#include "ops/core/errors.hpp"
#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"

namespace strew::detail {
namespace {

std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) {
  hash = (hash ^ more) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

}  // namespace

Peers peers_of(const PerRank& counts) {
  Peers peers;
  for (int rank = 0; const int64_t count : counts) {
    if (count > 0) peers.push_back({rank, count});
    ++rank;
  }
  return peers;
}

int64_t rows_of(const Peers& peers) {
  int64_t rows = 0;
  for (const Peer& peer : peers) rows += peer.rows;
  return rows;
}

std::pair<int64_t, int64_t> own_rows(const Peers& peers, int rank) {
  int64_t first = 0;
  for (const Peer& peer : peers) {
    if (peer.rank == rank) return {first, first + peer.rows};
    first += peer.rows;
  }
  return {first, first};
}

RowForm RowForm::of(const ConstTensor& table, int64_t variant) {
  Shape row = table.shape();
  row[0] = 1;
  return {row, table.element_bytes(), 0, variant, table.dtype()};
}

int64_t RowForm::fingerprint() const {
  std::uint64_t hash = mixed(1, std::bit_cast<std::uint64_t>(resolution));
  for (const int64_t fact : {element_bytes, variant, static_cast<int64_t>(dtype)})
    hash = mixed(hash, static_cast<std::uint64_t>(fact));
  for (const int64_t extent : row) hash = mixed(hash, static_cast<std::uint64_t>(extent));
  return static_cast<int64_t>(hash);
}

void RowForm::reject_unlike(const RowForm& other, const char* operand, int rank,
                            int other_rank) const {
  if (row != other.row || dtype != other.dtype || element_bytes != other.element_bytes) {
    reject("a row of ", operand, " is ", type_text(dtype, element_bytes), ' ', row, " on rank ",
           rank, ", but ", type_text(other.dtype, other.element_bytes), ' ', other.row, " on rank ",
           other_rank);
  }
  if (variant == other.variant) {
    reject("the resolution is ", resolution, " on rank ", rank, ", but ", other.resolution,
           " on rank ", other_rank);
  }
  reject("rank ", rank, " differs from rank ", other_rank,
         " in the call that it makes, in its reduce, include_self, order, strategy, weights or "
         "gradients, or in a scalar src");
}

Transfer::Transfer(Runtime& runtime, const Channel& channel, const Route& route,
                   ConstTensor leaving, Tensor arriving, const RowForm& form, const char* operand)
    : channel_(channel),
      route_(route),
      leaving_(std::move(leaving)),
      arriving_(std::move(arriving)),
      form_(form),
      operand_(operand),
      row_bytes_(arriving_.element_bytes()) {
  for (int dim = 1; dim < arriving_.rank(); ++dim) row_bytes_ *= arriving_.shape()[dim];
  if (runtime.is_on_host() || channel.ranks.size() == 1 || channel.ranks.takes_device_memory())
    return;
  if (leaving_.memory() != Memory::host) {
    staged_leaving_ = runtime.buffers.take(leaving_.size() * leaving_.element_bytes(), {});
    copy_other_parts(runtime, route.to, staged_leaving_.get(), Memory::host, leaving_.data(),
                     runtime.memory());
  }
  if (arriving_.memory() != Memory::host)
    staged_arriving_ = runtime.buffers.take(arriving_.size() * arriving_.element_bytes(), {});
}

Transfer::~Transfer() {
  if (header_requests_.empty() && other_requests_.empty()) return;
  try {
    wait();
  } catch (const std::bad_alloc&) {
    std::terminate();  // MPI would go on writing to memory that is about to be freed
  }
}

void Transfer::fail(const Channel& channel, const Route& route, const std::exception& error) {
  Transfer refusal(channel, route);
  refusal.sent_notes_.assign(route.to.size(), message_for(error));
  refusal.post(error_kind_of(error));
}

/// Any 32 consecutive plans have disjoint tags. Other collisions matter only if ranks make their
/// calls in different orders or with different row sizes.
int Transfer::tag_for(Message message, int64_t bytes) const {
  constexpr std::uint64_t messages = 4;
  constexpr std::uint64_t plans = 32;
  const std::uint64_t turn = message == Message::header ? 0 : number_;
  const std::uint64_t rest =
      channel_.plan / plans + turn + (mixed(0, static_cast<std::uint64_t>(bytes)) >> 1);
  const auto limit = static_cast<std::uint64_t>(channel_.ranks.tag_limit()) / messages / plans;
  return static_cast<int>((rest % limit * plans + channel_.plan % plans) * messages) +
         static_cast<int>(message);
}

std::pair<int64_t, int64_t> Transfer::own_part(const Peers& peers) const {
  const auto [first, last] = own_rows(peers, channel_.ranks.rank());
  return {first * row_bytes_, last * row_bytes_};
}

void Transfer::copy_other_parts(Runtime& runtime, const Peers& peers, void* to, Memory to_memory,
                                const void* from, Memory from_memory) const {
  const auto [first, last] = own_part(peers);
  runtime.copy(to, to_memory, from, from_memory, first);
  runtime.copy(static_cast<std::byte*>(to) + last, to_memory,
               static_cast<const std::byte*>(from) + last, from_memory,
               rows_of(peers) * row_bytes_ - last);
}

void Transfer::post(int error_kind) {
  Ranks& ranks = channel_.ranks;
  arrivals_.resize(route_.from.size());
  sent_headers_.reserve(route_.to.size());
  number_ = ++channel_.transfers;

  auto* to = static_cast<std::byte*>(staged_arriving_ ? staged_arriving_.get() : arriving_.data());
  for (std::size_t i = 0; i < route_.from.size(); ++i) {
    const Peer& peer = route_.from[i];
    const int64_t bytes = peer.rows * row_bytes_;
    if (Arrival& arrival = arrivals_[i]; !is_self(peer)) {
      ranks.receive(&arrival.header, bytes_of<Header>, peer.rank, tag_for(Message::header),
                    header_requests_);
      arrival.first_request = row_requests_.size();
      ranks.receive(to, bytes, peer.rank, tag_for(Message::rows, bytes), row_requests_);
      arrival.last_request = row_requests_.size();
    }
    to += bytes;
  }

  const auto* from =
      static_cast<const std::byte*>(staged_leaving_ ? staged_leaving_.get() : leaving_.data());
  for (std::size_t i = 0; i < route_.to.size(); ++i) {
    const Peer& peer = route_.to[i];
    const int64_t bytes = peer.rows * row_bytes_;
    if (!is_self(peer)) {
      const std::string_view note = sent_notes_.empty() ? std::string_view() : sent_notes_[i];
      const Header& header =
          sent_headers_.emplace_back(Header{form_, bytes, std::ssize(note), error_kind});
      ranks.send(&header, bytes_of<Header>, peer.rank, tag_for(Message::header), other_requests_);
      ranks.send(from, bytes, peer.rank, tag_for(Message::rows, bytes), other_requests_);
      ranks.send(note.data(), header.note_bytes, peer.rank, tag_for(Message::note),
                 other_requests_);
    }
    from += bytes;
  }
}

void Transfer::start(Runtime& runtime, std::vector<std::string> notes) {
  sent_notes_ = std::move(notes);
  // MPI is not stream-aware, so the packing kernels must have finished.
  if (!runtime.is_on_host() && channel_.ranks.takes_device_memory()) runtime.fence();
  post(0);
  const auto [first, last] = own_part(route_.to);
  runtime.copy(static_cast<std::byte*>(arriving_.data()) + own_part(route_.from).first,
               runtime.memory_of(arriving_), static_cast<const std::byte*>(leaving_.data()) + first,
               runtime.memory_of(leaving_), last - first);
}

std::optional<std::size_t> Transfer::wait() {
  Ranks& ranks = channel_.ranks;
  ranks.wait(std::exchange(header_requests_, {}));
  std::vector<std::shared_ptr<void>> unwanted;
  std::optional<std::size_t> first_fault;
  for (std::size_t i = 0; i < arrivals_.size(); ++i) {
    const Peer& peer = route_.from[i];
    if (is_self(peer)) continue;
    const auto& [header, first, last] = arrivals_[i];
    const auto receptions = std::span(row_requests_).subspan(first, last - first);
    if (header.bytes == peer.rows * row_bytes_) {
      other_requests_.insert(other_requests_.end(), receptions.begin(), receptions.end());
    } else {
      ranks.cancel(receptions);
      ranks.receive(unwanted.emplace_back(allocate_unlabelled(header.bytes)).get(), header.bytes,
                    peer.rank, tag_for(Message::rows, header.bytes), other_requests_);
    }
    if (header.note_bytes > 0) {
      received_notes_.resize(arrivals_.size());
      received_notes_[i].resize(static_cast<std::size_t>(header.note_bytes));
      ranks.receive(received_notes_[i].data(), header.note_bytes, peer.rank, tag_for(Message::note),
                    other_requests_);
    }
    if (!first_fault && (header.error_kind != 0 || header.form != form_)) first_fault = i;
  }
  ranks.wait(std::exchange(other_requests_, {}));
  return first_fault;
}

std::vector<std::string> Transfer::finish(Runtime& runtime) {
  if (const auto fault = wait()) {
    const Header& header = arrivals_[*fault].header;
    const int peer = route_.from[*fault].rank;
    if (header.error_kind == 0)
      form_.reject_unlike(header.form, operand_, channel_.ranks.rank(), peer);
    const std::string cause = header.note_bytes > 0 ? received_notes_[*fault] : "";
    std::rethrow_exception(make_error(header.error_kind, text("rank ", peer, " failed: ", cause)));
  }
  if (staged_arriving_) {
    copy_other_parts(runtime, route_.from, arriving_.data(), runtime.memory(),
                     staged_arriving_.get(), Memory::host);
  }
  const auto own = [&](const Peers& peers) {
    return static_cast<std::size_t>(
        std::find_if(peers.begin(), peers.end(), [&](const Peer& peer) { return is_self(peer); }) -
        peers.begin());
  };
  if (own(route_.to) < sent_notes_.size()) {
    received_notes_.resize(arrivals_.size());
    received_notes_[own(route_.from)] = std::move(sent_notes_[own(route_.to)]);
  }
  return std::move(received_notes_);
}

void exchange_rows(Runtime& runtime, Ranks& ranks, const Route& route, const ConstTensor& leaving,
                   const Tensor& arriving) {
  const Channel channel{ranks};
  Transfer transfer(runtime, channel, route, leaving, arriving);
  ranks.check_for_failures();
  transfer.run(runtime);
}

}  // namespace strew::detail
