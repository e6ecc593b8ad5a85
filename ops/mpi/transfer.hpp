#pragma once

// Sending rows to neighbouring ranks, with no collective.
//
// Each neighbour gets a short header beside its rows, which says what they are or that the sender
// has failed. Receptions are posted before any header is read, so that the network can work
// meanwhile. Their tags depend on their sizes, so rows of another size never land in them.

#include <optional>

#include "ops/mpi/ranks.hpp"

namespace strew::detail {

struct Peer {
  int rank;
  int64_t rows;
};
/// By rising rank. This rank may be among them.
using Peers = std::vector<Peer>;

/// Those whose count is not zero.
Peers peers_of(const PerRank& counts);
int64_t rows_of(const Peers& peers);
/// Where the rows that stay on this rank lie among those of all peers.
std::pair<int64_t, int64_t> own_rows(const Peers& peers, int rank);

/// The rows for each peer, and from each, lie one after another.
struct Route {
  Peers to;
  Peers from;
};

/// What all ranks of a call must have in common.
struct RowForm {
  Shape row{};  ///< with an extent of 1 in dimension 0
  int64_t element_bytes = 0;
  double resolution = 0;
  int64_t variant = 0;  ///< stands for the call and its options
  DType dtype = DType::float64;

  static RowForm of(const ConstTensor& table, int64_t variant = 0);
  bool operator==(const RowForm&) const = default;
  [[nodiscard]] int64_t fingerprint() const;
  /// Says how it differs from that of another rank. `operand` names the table.
  [[noreturn]] void reject_unlike(const RowForm& other, const char* operand, int rank,
                                  int other_rank) const;
};

/// Keeps the messages of one plan apart from those of others, and from its own earlier ones.
struct Channel {
  Ranks& ranks;
  std::uint64_t plan = 0;
  mutable std::uint64_t transfers = 0;
};

/// All ranks start the transfers of a channel in the same order, and may finish them in any.
class Transfer {
 public:
  /// Allocates all that it needs, and sends nothing yet. The tensors are row-major, and are in the
  /// context's memory or the host's. The channel and the route must outlive it.
  Transfer(Runtime& runtime, const Channel& channel, const Route& route, ConstTensor leaving,
           Tensor arriving, const RowForm& form = {}, const char* operand = "");
  Transfer(Transfer&&) = default;
  Transfer& operator=(Transfer&&) = delete;
  /// Waits for what is still on its way.
  ~Transfer();

  /// Takes the place of a transfer on a rank that has failed. It blocks until the neighbours have
  /// started theirs, whose `finish` then throws the error.
  static void fail(const Channel& channel, const Route& route, const std::exception& error);

  /// `notes` is empty, or has any further bytes for each peer of `route.to`.
  void start(Runtime& runtime, std::vector<std::string> notes = {});
  /// Returns the notes from `route.from`, or none. Throws if one of these ranks has failed or has
  /// another form.
  std::vector<std::string> finish(Runtime& runtime);
  void run(Runtime& runtime) {
    start(runtime);
    finish(runtime);
  }

  [[nodiscard]] const Tensor& arriving() const { return arriving_; }
  [[nodiscard]] const RowForm& form() const { return form_; }
  [[nodiscard]] const char* operand() const { return operand_; }

 private:
  struct Header {
    RowForm form{};
    int64_t bytes = 0;
    int64_t note_bytes = 0;
    int error_kind = 0;  ///< if not zero, the note is the error's message
  };
  struct Arrival {
    Header header{};
    /// Where the receptions of its rows are among the requests.
    std::size_t first_request = 0;
    std::size_t last_request = 0;
  };
  enum class Message : std::uint8_t { header = 1, rows, note };

  Transfer(const Channel& channel, const Route& route) : channel_(channel), route_(route) {}

  [[nodiscard]] int tag_for(Message message, int64_t bytes = 0) const;
  [[nodiscard]] bool is_self(const Peer& peer) const { return peer.rank == channel_.ranks.rank(); }
  /// Where the rows that stay on this rank lie among those of these peers, in bytes.
  [[nodiscard]] std::pair<int64_t, int64_t> own_part(const Peers& peers) const;
  void copy_other_parts(Runtime& runtime, const Peers& peers, void* to, Memory to_memory,
                        const void* from, Memory from_memory) const;
  void post(int error_kind);
  /// Completes all messages, and returns the first arrival that shows an error.
  std::optional<std::size_t> wait();

  const Channel& channel_;
  const Route& route_;
  ConstTensor leaving_;
  Tensor arriving_;
  RowForm form_{};
  const char* operand_ = "";
  int64_t row_bytes_ = 0;
  /// Host memory for the rows of a GPU, if MPI cannot take them.
  std::shared_ptr<void> staged_leaving_;
  std::shared_ptr<void> staged_arriving_;

  std::uint64_t number_ = 0;
  std::vector<Header> sent_headers_;
  std::vector<Arrival> arrivals_;
  std::vector<std::string> sent_notes_;
  std::vector<std::string> received_notes_;
  Ranks::Requests header_requests_;
  Ranks::Requests row_requests_;
  Ranks::Requests other_requests_;
};

/// A whole transfer inside `Ranks::collectively`.
void exchange_rows(Runtime& runtime, Ranks& ranks, const Route& route, const ConstTensor& leaving,
                   const Tensor& arriving);

}  // namespace strew::detail
