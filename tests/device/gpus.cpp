#include "gpus.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace stand_in {
namespace {

constexpr int gpus = 2;
constexpr std::size_t page = 4096;
constexpr std::size_t addresses_per_gpu = std::size_t{1} << 41;
constexpr std::size_t largest_block = std::size_t{12} << 30;
constexpr int garbage = 0xa5;
/// Spoiling all of a huge block would make the system provide it.
constexpr std::size_t most_garbage = 1 << 20;

char* memory = nullptr;  // of all GPUs; the host has no access
int to_host = -1;        // in a GPU's process
const char* running = "a copy";
int started_gpu = -1;
std::atomic<std::int64_t> calls = 0;

/// What a GPU is sent, followed by the argument.
struct Order {
  Kernel kernel;
  const char* name;
  std::size_t bytes;
};

struct Block {
  char* first;
  std::size_t bytes;
};

/// The process at the other end has said why it ended, if it had a fault.
template <class Transfer>
void transfer_all(const Transfer& transfer, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t part = transfer(done);
    if (part < 0 && errno == EFAULT) fail("a copy touched memory that is not allocated");
    if (part == 0 || (part < 0 && errno != EINTR)) _exit(1);
    done += static_cast<std::size_t>(std::max<ssize_t>(part, 0));
  }
}

void send_bytes(int socket, const void* from, std::size_t bytes) {
  transfer_all(
      [&](std::size_t done) {
        return send(socket, static_cast<const char*>(from) + done, bytes - done, MSG_NOSIGNAL);
      },
      bytes);
}

void receive_bytes(int socket, void* to, std::size_t bytes) {
  transfer_all(
      [&](std::size_t done) { return read(socket, static_cast<char*>(to) + done, bytes - done); },
      bytes);
}

void explain_fault(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const bool on_a_gpu = gpu_of(fault->si_addr) >= 0;
  if (to_host >= 0) {
    fail(on_a_gpu ? "a launch touched memory that is freed, out of bounds or another GPU's: "
                  : "a launch touched host memory: ",
         running);
  }
  if (on_a_gpu) warn("host code touched device memory");
  // The fault recurs with no handler, so that a debugger shows where.
}

/// The host's heap and stack, as they were at the fork.
Block host_memory[2];

void serve_host() {
  for (const Block& block : host_memory) mprotect(block.first, block.bytes, PROT_NONE);
  alignas(64) static char argument[max_argument_bytes];
  for (Order order{};;) {
    receive_bytes(to_host, &order, sizeof order);
    receive_bytes(to_host, argument, order.bytes);
    running = order.name;
    order.kernel(argument);
  }
}

[[noreturn]] void become_gpu(int socket) {
  to_host = socket;
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) std::signal(signal, SIG_IGN);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (!line.ends_with("[heap]") && !line.ends_with("[stack]")) continue;
    const std::uintptr_t first = std::stoull(line, nullptr, 16);
    host_memory[line.ends_with("[heap]")] = {
        reinterpret_cast<char*>(first),  // NOLINT(performance-no-int-to-ptr)
        std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - first};
  }
  static ucontext_t context;
  static char stack[1 << 20];
  getcontext(&context);
  context.uc_stack = {stack, 0, sizeof stack};
  makecontext(&context, serve_host, 0);
  setcontext(&context);
  _exit(1);
}

struct Host {
  Host() {
    memory = static_cast<char*>(mmap(nullptr, gpus * addresses_per_gpu, PROT_NONE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (memory == MAP_FAILED) fail("there are too few addresses for its memory");
    struct sigaction action {};
    action.sa_sigaction = explain_fault;
    action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
    sigaction(SIGSEGV, &action, nullptr);
    for (int gpu = 0; gpu < gpus; ++gpu) {
      int ends[2];
      if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) fail("no socket");
      sockets[gpu] = ends[0];
      if (fork() == 0) {
        std::for_each(sockets, sockets + gpu + 1, close);
        become_gpu(ends[1]);
      }
      close(ends[1]);
    }
  }

  static std::string order(const char* name, Kernel kernel, const void* argument,
                           std::size_t bytes) {
    const Order head{kernel, name, bytes};
    return std::string(reinterpret_cast<const char*>(&head), sizeof head)
        .append(static_cast<const char*>(argument), bytes);
  }

  /// Runs Action()(block) on the GPU, after all that it was sent before.
  template <class Action>
  void run(int gpu, Action /*action*/, const Block& block) const {
    const Kernel kernel = [](const void* given) { Action()(*static_cast<const Block*>(given)); };
    const std::string bytes = order("a copy", kernel, &block, sizeof block);
    send_bytes(sockets[gpu], bytes.data(), bytes.size());
  }

  std::recursive_mutex mutex;
  int sockets[gpus]{};
  std::size_t used[gpus]{};
  std::vector<std::function<void()>> queues[streams];
};

// Made before other static objects, and never destroyed, since theirs may hold Views.
Host* host = nullptr;
[[gnu::constructor(101)]] void start_gpus() { host = new Host; }

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

void warn(const char* what, const char* detail) {
  for (const char* part : {"stand-in GPU: ", what, detail, "\n"}) {
    if (write(STDERR_FILENO, part, std::strlen(part)) < 0) return;
  }
}

void fail(const char* what, const char* detail) {
  warn(what, detail);
  _exit(1);
}

int gpu_of(const void* address) {
  const auto offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(memory);
  return offset < gpus * addresses_per_gpu ? static_cast<int>(offset / addresses_per_gpu) : -1;
}

void* allocate(int gpu, std::size_t bytes) {
  ++calls;
  if (bytes > largest_block) throw std::bad_alloc();
  const std::lock_guard lock(host->mutex);
  const Block pages{memory + static_cast<std::size_t>(gpu) * addresses_per_gpu + host->used[gpu],
                    round_up(bytes, page)};
  host->used[gpu] += pages.bytes + page;
  if (host->used[gpu] > addresses_per_gpu) fail("it has used up its addresses");
  host->run(
      gpu,
      [](const Block& block) {
        mprotect(block.first, block.bytes, PROT_READ | PROT_WRITE);
        std::memset(block.first, garbage, std::min(block.bytes, most_garbage));
        std::memset(block.first + block.bytes - 64, garbage, 64);
      },
      pages);
  return pages.first + pages.bytes - round_up(bytes, 64);
}

void release(void* address, std::size_t bytes) {
  ++calls;
  const std::lock_guard lock(host->mutex);
  host->run(gpu_of(address),
            [](const Block& slack) {
              if (std::count(slack.first, slack.first + slack.bytes, static_cast<char>(garbage)) !=
                  std::ptrdiff_t(slack.bytes))
                fail("a launch wrote just beyond a block");
            },
            {static_cast<char*>(address) + bytes, round_up(bytes, 64) - bytes});
  host->run(
      gpu_of(address),
      [](const Block& block) {
        if (mmap(block.first, block.bytes, PROT_NONE,
                 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
          fail("it could not free a block");
      },
      {static_cast<char*>(address) + round_up(bytes, 64) - round_up(bytes, page),
       round_up(bytes, page)});
}

void queue_launch(int stream, const char* name, Kernel kernel, const void* argument,
                  std::size_t bytes) {
  if (bytes > max_argument_bytes) fail("a launch has too large an argument: ", name);
  const std::lock_guard lock(host->mutex);
  host->queues[stream].emplace_back([stream, order = Host::order(name, kernel, argument, bytes)] {
    send_bytes(host->sockets[gpu_of_stream(stream)], order.data(), order.size());
  });
}

void queue_copy(int stream, void* to, const void* from, std::size_t bytes) {
  if (gpu_of(to) < 0) std::memset(to, garbage, bytes);
  const std::lock_guard lock(host->mutex);
  host->queues[stream].emplace_back([=] { copy_now(to, from, bytes); });
}

void copy_now(void* to, const void* from, std::size_t bytes) {
  const std::lock_guard lock(host->mutex);
  std::vector<char> between(gpu_of(from) >= 0 && gpu_of(to) >= 0 ? bytes : 0);
  if (const int gpu = gpu_of(from); gpu >= 0) {
    host->run(gpu, [](const Block& block) { send_bytes(to_host, block.first, block.bytes); },
              {static_cast<char*>(const_cast<void*>(from)), bytes});
    receive_bytes(host->sockets[gpu], between.empty() ? to : between.data(), bytes);
  }
  if (const int gpu = gpu_of(to); gpu >= 0) {
    host->run(gpu, [](const Block& block) { receive_bytes(to_host, block.first, block.bytes); },
              {static_cast<char*>(to), bytes});
    send_bytes(host->sockets[gpu], between.empty() ? from : between.data(), bytes);
  }
}

void fence(int stream) {
  ++calls;
  const std::lock_guard lock(host->mutex);
  if (host->queues[stream].empty()) return;
  for (const auto& step : host->queues[stream]) step();
  host->queues[stream].clear();
  host->run(gpu_of_stream(stream), [](const Block& /*none*/) { send_bytes(to_host, "", 1); }, {});
  char is_done = 0;
  receive_bytes(host->sockets[gpu_of_stream(stream)], &is_done, 1);
}

void fence_all() {
  for (int stream = 0; stream < streams; ++stream) fence(stream);
  current_gpu() = gpus - 1;
}

void start_on(int gpu) { current_gpu() = started_gpu = gpu; }
int first_gpu() { return started_gpu; }

int& current_gpu() {
  ++calls;
  thread_local int gpu = 0;
  return gpu;
}

std::int64_t runtime_calls() { return calls; }

}  // namespace stand_in
