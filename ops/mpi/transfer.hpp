#pragma once

// Point-to-point exchange of rows between neighbouring ranks, as in a halo exchange.
//
// Each neighbour also gets a short header, which describes the rows or says that the sender has
// failed. Receives are posted before any header is read, so that communication can overlap with
// work. The tag depends on the message's size, so rows of an unexpected size never match them.

#include <optional>

#include "ops/mpi/ranks.hpp"

namespace strew::detail {

struct Peer {
  int rank;
  int64_t rows;
};
/// Sorted by rank. This rank may be among them.
using Peers = std::vector<Peer>;

/// The ranks whose count is not zero.
Peers peers_of(const PerRank& counts);
int64_t rows_of(const Peers& peers);
/// The range of a buffer's rows that `rank` sends to itself.
std::pair<int64_t, int64_t> own_rows(const Peers& peers, int rank);

/// The neighbours to send to and receive from. In both buffers, the peers' rows are packed in this
/// order.
struct Route {
  Peers to;
  Peers from;
};

/// The shape and type of a row, and the call's options, on which all ranks must agree.
struct RowForm {
  Shape row{};  ///< with an extent of 1 in dimension 0
  int64_t element_bytes = 0;
  double resolution = 0;
  int64_t variant = 0;  ///< encodes the kind of call and its options
  DType dtype = DType::float64;

  static RowForm of(const ConstTensor& table, int64_t variant = 0);
  bool operator==(const RowForm&) const = default;
  [[nodiscard]] int64_t fingerprint() const;
  /// Throws an error that says how it differs from another rank's. `operand` names the table.
  [[noreturn]] void reject_unlike(const RowForm& other, const char* operand, int rank,
                                  int other_rank) const;
};

/// The numbers from which MPI tags are made, so that the messages of different plans, and of
/// successive transfers of one plan, do not match each other.
struct Channel {
  Ranks& ranks;
  std::uint64_t plan = 0;
  mutable std::uint64_t transfers = 0;
};

/// One non-blocking exchange. All ranks must start the transfers of a channel in the same order,
/// but may finish them in any.
class Transfer {
 public:
  /// Allocates all that it needs, and sends nothing yet. The tensors are row-major, and are in the
  /// context's memory or the host's. The channel and the route must outlive it.
  Transfer(Runtime& runtime, const Channel& channel, const Route& route, ConstTensor leaving,
           Tensor arriving, const RowForm& form = {}, const char* operand = "");
  Transfer(Transfer&&) = default;
  Transfer& operator=(Transfer&&) = delete;
  /// Waits for the messages that are still in flight.
  ~Transfer();

  /// Sends an error instead of the rows, from a rank that has failed. It blocks until the
  /// neighbours have started their transfers, whose `finish` then throws the error.
  static void fail(const Channel& channel, const Route& route, const std::exception& error);

  /// Posts the sends and receives. `notes` is empty, or has a variable-length extra payload for
  /// each peer of `route.to`.
  void start(Runtime& runtime, std::vector<std::string> notes = {});
  /// Waits, and returns the notes from the peers of `route.from`, if any. Throws if one of them has
  /// failed or has a different RowForm.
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
    /// The range of `row_requests_` that receives its rows.
    std::size_t first_request = 0;
    std::size_t last_request = 0;
  };
  enum class Message : std::uint8_t { header = 1, rows, note };

  Transfer(const Channel& channel, const Route& route) : channel_(channel), route_(route) {}

  [[nodiscard]] int tag_for(Message message, int64_t bytes = 0) const;
  [[nodiscard]] bool is_self(const Peer& peer) const { return peer.rank == channel_.ranks.rank(); }
  /// As `own_rows`, in bytes.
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
  /// Host staging buffers for device rows, if MPI is not GPU-aware.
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

/// A blocking transfer, for use inside `Ranks::collectively`.
void exchange_rows(Runtime& runtime, Ranks& ranks, const Route& route, const ConstTensor& leaving,
                   const Tensor& arriving);

}  // namespace strew::detail
