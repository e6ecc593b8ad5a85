#include "ops/core/runtime.hpp"

#include <cstdlib>

#include "ops/core/kokkos_versions.hpp"
#include "ops/core/layout.hpp"
#include "ops/core/processor.hpp"
#include "ops/core/text.hpp"
#include "strew/error.hpp"

namespace strew {
namespace {

ExecutionSpace default_instance() {
  if (!Kokkos::is_initialized()) throw Error("a strew::Context needs Kokkos::initialize first");
  return {};
}

static_assert(!detail::on_gpu ||
              std::is_same_v<HostExecutionSpace, Kokkos::DefaultHostExecutionSpace>);

void check_processor() {
  if (const char* const fault = detail::processor_fault()) throw ResourceError(fault);
}

template <class Space>
std::unique_ptr<detail::Runtime> runtime_on(const Space& space) {
  check_processor();
  std::shared_ptr<const ExecutionSpace> own;
  std::shared_ptr<const HostExecutionSpace> host;
  detail::DeviceProfile device = detail::probe_device(space);
  if constexpr (std::is_same_v<Space, HostExecutionSpace>) host = std::make_shared<Space>(space);
  if constexpr (std::is_same_v<Space, ExecutionSpace>) {
    own = std::make_shared<Space>(space);
    device = detail::emulated_device.value_or(device);
  } else {
    own = std::make_shared<ExecutionSpace>();  // for copies
  }
  return std::make_unique<detail::Runtime>(detail::Runtime{own, host, space.concurrency(), device});
}

template <class To, class From>
void copy_between(const ExecutionSpace& space, void* to, const void* from, std::size_t bytes) {
  using Unmanaged = Kokkos::MemoryTraits<Kokkos::Unmanaged>;
  Kokkos::deep_copy(
      space, Kokkos::View<char*, To, Unmanaged>(static_cast<char*>(to), bytes),
      Kokkos::View<const char*, From, Unmanaged>(static_cast<const char*>(from), bytes));
  detail::labelled_fence(space, "strew::copy");
}

template <class Byte>
struct ClearBytes {
  Byte* bytes;

  KOKKOS_FUNCTION void operator()(int i) const { bytes[i] = 0; }
};

}  // namespace

Context::Context() : Context(default_instance()) {}

Context::Context(const ExecutionSpace& space) : runtime_(runtime_on(space)) {}

Context::Context(const HostExecutionSpace& space, OnHost /*tag*/) : runtime_(runtime_on(space)) {}

Context Context::on_calling_thread() {
  check_processor();
  return Context(std::make_unique<detail::Runtime>(
      detail::Runtime{.device = detail::cpu_with(1), .is_alone = true}));
}

Context::Context(std::unique_ptr<detail::Runtime> runtime) : runtime_(std::move(runtime)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

void Context::fence() const { runtime_->fence(); }

const ExecutionSpace& Context::execution_space() const {
  if (runtime_->is_alone || (detail::on_gpu && runtime_->is_on_host()))
    throw Error("this Context runs on the host, so it has no instance of strew::ExecutionSpace");
  return *runtime_->space;
}

std::int64_t Context::workspace_bytes() const {
  return runtime_->workspace.bytes_held() + runtime_->buffers.bytes_held();
}

void Context::release_workspace() {
  fence();  // kernels may still be using it
  runtime_->workspace = detail::Workspace(runtime_->site());
  runtime_->buffers = {};
}

namespace detail {

std::string Decision::whole_reason() const {
  std::string whole;
  for (const std::string_view fact : facts_found) {
    if (!fact.empty()) whole.append(fact).append("; ");
  }
  return whole.append(reason);
}

Region::Region(std::string_view name) : is_open_(Kokkos::Tools::profileLibraryLoaded()) {
  if (is_open_) Kokkos::Tools::pushRegion(text("strew::", name));
}

Region::~Region() {
  if (is_open_) Kokkos::Tools::popRegion();
}

Context Runtime::dry_context() { return Context(std::make_unique<Runtime>()); }

Context Runtime::host_context() { return Context(HostExecutionSpace()); }

std::string_view Runtime::why_unreachable(const void* data, Memory in) const {
  if (in == Memory::shared) return {};
  if (in == Memory::host)
    return is_on_host() ? "" : "in host memory, but this context runs on a GPU";
  if (is_on_host()) return "in device memory, but this context runs on the host";
  return is_dry() || can_reach(*space, data) ? "" : "on another GPU than this context";
}

void Runtime::fence() const {
  if (is_alone) return;
  if (is_on_host()) return labelled_fence(*host, "strew::fence");
  labelled_fence(*space, "strew::fence");
}

void Runtime::clear(void* address, int bytes) const {
  if (is_on_host()) {
    std::memset(address, 0, static_cast<std::size_t>(bytes));
  } else if constexpr (on_gpu) {
    Kokkos::parallel_for(
        "strew::clear",
        Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<int>>(*space, 0, bytes),
        ClearBytes<char>{static_cast<char*>(address)});
  }
}

void Runtime::copy(void* to, Memory to_memory, const void* from, Memory from_memory,
                   int64_t bytes) const {
  using Host = Kokkos::HostSpace;
  using Device = ExecutionSpace::memory_space;
  const auto size = static_cast<std::size_t>(bytes);
  if (bytes == 0) return;
  ++blocking_copies;
  if (to_memory == Memory::host && from_memory == Memory::host) {
    copy_bytes(to, from, bytes);  // host kernels are synchronous, so no fence is needed
  } else if (to_memory == Memory::host) {
    copy_between<Host, Device>(*space, to, from, size);
  } else if (from_memory == Memory::host) {
    copy_between<Device, Host>(*space, to, from, size);
  } else {
    copy_between<Device, Device>(*space, to, from, size);
  }
}

void Runtime::copy_span(const Tensor& to, const ConstTensor& from) const {
  const Span span = span_of(from);
  copy(address_at(to, span.first), memory_of(to), address_at(from, span.first), memory_of(from),
       span.length * size_of(from.dtype()));
}

ConstTensor Runtime::in_memory(const ConstTensor& tensor, Memory memory) const {
  if (memory_of(tensor) == memory) return tensor;
  Tensor mirror = allocate_like("strew::mirror", tensor, {memory, space});
  copy_span(mirror, tensor);
  return mirror;
}

bool is_kokkos_running() { return Kokkos::is_initialized(); }

void fence_all_instances() { Kokkos::fence(); }

KokkosScope::KokkosScope(std::vector<std::string> arguments) {
  // This is OpenMP's default, but if it is unset Kokkos prints a page of advice on standard output.
  if (std::getenv("OMP_PLACES") == nullptr) setenv("OMP_PROC_BIND", "false", 0);
  std::string flags;
  std::vector<char*> pointers;
  for (std::string& argument : arguments) {
    if (!pointers.empty()) flags += ' ' + argument;
    pointers.push_back(argument.data());
  }
  auto count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  try {
    Kokkos::initialize(count, pointers.data());
  } catch (const std::exception& error) {
    if (flags.empty()) throw;
    throw ArgumentError(text("Kokkos did not start with", flags, ": ", error.what()));
  }
  if (count > 1) {
    Kokkos::finalize();
    throw ArgumentError(text("this Kokkos does not know the flag ", pointers[1]));
  }
}

KokkosScope::~KokkosScope() { Kokkos::finalize(); }

}  // namespace detail
}  // namespace strew
