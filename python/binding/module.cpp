// strew._core. Python allocates the results; python/strew/_core.pyi has the signatures.

#include <nanobind/nanobind.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>
#include <sys/mman.h>
#include <unistd.h>
#include <algorithm>
#include <memory>

#include "python/binding/contexts.hpp"
#include "python/binding/operands.hpp"
#include "python/binding/options.hpp"
#include "python/binding/snapshots.hpp"
#include "strew/strew.hpp"

namespace strew::python {
namespace {

using Object = nb::handle;

/// PyTorch's thread count, or 0 if it has not been imported.
int pytorch_threads() {
  // Never released, because statics outlive the interpreter.
  static const Object name = nb::str("torch._C").release();
  static Object get_count;
  if (!get_count) {
    const Object library = PyDict_GetItem(PyImport_GetModuleDict(), name.ptr());
    if (!library || !nb::hasattr(library, "get_num_threads")) return 0;
    get_count = nb::getattr(library, "get_num_threads").release();
  }
  return nb::cast<int>(get_count());
}

/// Lets other Python threads run while it lives.
class ReleasedGil {
 public:
  ReleasedGil() {
    begin_call();
    state_ = PyEval_SaveThread();
  }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    end_call();
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // At exit, Python before 3.14 ends a daemon thread here by unwinding it, which would abort.
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_ = nullptr;
};

template <class Work>
auto without_gil(const Work& work) {
  const int threads = pytorch_threads();
  const ReleasedGil released;
  return work(current_context(threads));
}

/// Snapshots that copy only if the interpreter has other threads. Needs the GIL.
Snapshots new_snapshots() {
  PyThreadState* const own = PyThreadState_Get();
  return Snapshots(PyInterpreterState_ThreadHead(PyThreadState_GetInterpreter(own)) != own ||
                   PyThreadState_Next(own) != nullptr);
}

/// Calls work(context, snapshot of operand), for an operand whose values determine addresses, as an
/// index does.
template <class Work>
auto with_snapshot(const ConstTensor& operand, const Work& work) {
  Snapshots snapshots = new_snapshots();
  return without_gil(
      [&](Context& context) { return work(context, snapshots.of(context, operand)); });
}

nb::tuple to_tuple(const Shape& shape) {
  nb::list extents;
  for (const std::int64_t extent : shape) extents.append(extent);
  return nb::tuple(extents);
}

/// What every call of a Selector starts with.
struct Call {
  /// `given` is a plan, or a list of index operands in which None is a colon.
  Call(const nb::tuple& fields, Object given)
      : options(fields),
        indices(read_indices(given)),
        selector(nb::isinstance<nb::list>(given) ? Selector(options.family, indices, options.dim)
                                                 : nb::cast<const Selector&>(given)) {}

  Indices read_indices(Object given) {
    Indices entries;
    if (!nb::isinstance<nb::list>(given)) return entries;
    entries.reserve(nb::len(given));
    for (const Object entry : nb::borrow<nb::list>(given))
      entries.emplace_back(operands.read_if_given(entry, "an index"));
    return entries;
  }

  [[nodiscard]] bool has_mask() const {
    return std::ranges::any_of(indices, [](const std::optional<Index>& entry) {
      return entry && entry->values().dtype() == DType::boolean;
    });
  }

  [[nodiscard]] bool affords_snapshots(const ConstTensor& src) const {
    return is_fused(options.family) || has_mask() || Snapshots::are_affordable(indices, src);
  }

  template <class Work>
  void run(bool takes_snapshots, const Work& work) {
    Snapshots snapshots = takes_snapshots ? new_snapshots() : Snapshots(false);
    without_gil([&](Context& context) {
      for (std::optional<Index>& entry : indices) {
        if (entry) *entry = snapshots.of(context, entry->values());
      }
      work(context);
    });
  }

  Operands operands;
  Options options;
  Indices indices;  ///< empty for a plan, which has its own copy
  Selector selector;
};

std::shared_ptr<Selector> plan(const nb::tuple& options, Object indices, Object use,
                               const std::vector<std::int64_t>& extents) {
  const Call call(options, indices);
  const IndexPlanOptions plan_options{call.options.bounds, use_named(use)};
  Shape shape;
  for (const std::int64_t extent : extents) shape.push_back(extent);
  auto planned = std::make_unique<Selector>(without_gil(
      [&](Context& context) { return call.selector.planned(context, shape, plan_options); }));
  if (!uses_stream()) return planned;
  return {planned.release(), [](Selector* old) { free_on_gpu([=] { delete old; }); }};
}

nb::tuple result_shape(const nb::tuple& options, Object indices, Object table) {
  Call call(options, indices);
  const ConstTensor from = call.operands.read(table, "input");
  return to_tuple(
      without_gil([&](Context& context) { return call.selector.result_shape(context, from); }));
}

void gather(const nb::tuple& options, Object indices, Object result, Object input) {
  Call call(options, indices);
  const ConstTensor from = call.operands.read(input, "input");
  const Tensor to = call.operands.write(result, "result");
  // A gather reads an index once, but a mask twice.
  call.run(call.has_mask(), [&](Context& context) {
    call.selector.gather(context, to, from, call.options.for_gather());
  });
}

void gather_backward(const nb::tuple& options, Object indices, Object input_grad, Object grad) {
  Call call(options, indices);
  const ConstTensor from = call.operands.read(grad, "grad");
  const Tensor to = call.operands.write(input_grad, "the gradient of input");
  call.run(call.affords_snapshots(from), [&](Context& context) {
    call.selector.gather_backward(context, to, from, call.options.for_gather());
  });
}

void scatter(const nb::tuple& options, Object indices, Object input, Object src, Object weights,
             Object winners) {
  Call call(options, indices);
  const Tensor to = call.operands.write(input, "input");
  const ConstTensor from = call.operands.read(src, "src");
  const std::optional<ConstTensor> factors = call.operands.read_if_given(weights, "weights");
  if (!winners.is_none()) call.options.winners = call.operands.write(winners, "winners");
  call.run(call.affords_snapshots(from), [&](Context& context) {
    call.selector.reduce(context, to, from, call.options.for_scatter(), factors);
  });
}

void scatter_backward(const nb::tuple& options, Object indices, const nb::list& gradients,
                      Object input, Object src, Object weights, Object grad) {
  Call call(options, indices);
  Operands& operands = call.operands;
  const Gradients wanted{operands.write_if_given(gradients[0], "the gradient of input"),
                         operands.write_if_given(gradients[1], "the gradient of src"),
                         operands.write_if_given(gradients[2], "the gradient of weights")};
  const Tensor before = operands.read_if_given(input, "input").value_or(Tensor());
  const ConstTensor from = operands.read(src, "src");
  const ConstTensor incoming = operands.read(grad, "grad");
  const std::optional<ConstTensor> factors = operands.read_if_given(weights, "weights");
  // The gradient of a sum is a gather.
  const bool only_gathers = call.options.reduce == Reduce::sum && call.options.include_self &&
                            !is_fused(call.options.family);
  call.run(!only_gathers || call.has_mask(), [&](Context& context) {
    call.selector.reduce_backward(context, wanted, before, from, incoming,
                                  call.options.for_scatter(), factors);
  });
}

nb::tuple nonzero_shape(Object input) {
  Operands operands;
  const ConstTensor from = operands.read(input, "input");
  return to_tuple(
      without_gil([&](Context& context) { return strew::nonzero_shape(context, from); }));
}

void nonzero(Object result, Object input) {
  Operands operands;
  const ConstTensor from = operands.read(input, "input");
  const Tensor to = operands.write(result, "result");
  with_snapshot(from, [&](Context& context, const ConstTensor& snapshot) {
    strew::nonzero(context, to, snapshot);
  });
}

void bucketize(Object result, Object input, Object boundaries, bool right) {
  Operands operands;
  const ConstTensor from = operands.read(input, "input");
  const ConstTensor edges = operands.read(boundaries, "boundaries");
  const Tensor to = operands.write(result, "result");
  without_gil([&](Context& context) { strew::bucketize(context, to, from, edges, {right}); });
}

void argsort(Object order, Object keys) {
  Operands operands;
  const ConstTensor from = operands.read(keys, "keys");
  const Tensor to = operands.write(order, "order");
  with_snapshot(from, [&](Context& context, const ConstTensor& snapshot) {
    strew::argsort(context, to, snapshot);
  });
}

std::int64_t unique(Object values, Object inverse, Object counts, Object input) {
  Operands operands;
  const ConstTensor from = operands.read(input, "input");
  const Tensor to[] = {operands.write(values, "values"), operands.write(inverse, "inverse"),
                       operands.write(counts, "counts")};
  return with_snapshot(from, [&](Context& context, const ConstTensor& snapshot) {
    return strew::unique(context, to[0], to[1], to[2], snapshot);
  });
}

double total(Object src, Object weights, Object order) {
  Operands operands;
  const ConstTensor from = operands.read(src, "src");
  const auto factors = operands.read_if_given(weights, "weights");
  const TotalOptions options{order_named(order)};
  return without_gil([&](Context& context) {
    return factors ? dot(context, from, *factors, options) : strew::total(context, from, options);
  });
}

/// Over small pages, the first touch of a new result takes longer than a gather into it.
void prefer_huge_pages([[maybe_unused]] Object array) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  Operands operands;
  const Tensor dense = operands.write(array, "result");
  void* address = dense.data();
  auto bytes = static_cast<std::size_t>(dense.size() * dense.element_bytes());
  if (std::align(huge_page, huge_page, address, bytes) != nullptr)
    madvise(address, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const ArgumentError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const ResourceError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  }
}

void define(nb::module_& core) {
  const auto given = nb::arg();
  const auto optional = nb::arg().none();
  core.attr("version") = version;
  core.attr("backend") = backend;
  nb::class_<Selector>(core, "Selector").def("planned_shape", [](const Selector& planned) {
    return to_tuple(planned.planned_shape());
  });
  core.def("check_options",
           [](const nb::tuple& fields) { [[maybe_unused]] const Options checked(fields); });
  core.def("plan", &plan, given, given, optional, given);
  core.def("result_shape", &result_shape);
  core.def("gather", &gather);
  core.def("gather_backward", &gather_backward);
  core.def("scatter", &scatter, given, given, given, given, optional, optional);
  core.def("scatter_backward", &scatter_backward, given, given, given, optional, given, optional,
           given);
  core.def("nonzero_shape", &nonzero_shape);
  core.def("nonzero", &nonzero);
  core.def("bucketize", &bucketize);
  core.def("argsort", &argsort);
  core.def("unique", &unique);
  core.def("total", &total, given, optional, optional);
  core.def("prefer_huge_pages", &prefer_huge_pages);
  core.def("use_stream", [](int device, std::uintptr_t address) {
    use_stream(Stream{device, address});
  });
  core.def("use_host", [] { use_stream(std::nullopt); });
  core.def("release_contexts", [] {
    const ReleasedGil released;
    Snapshots::release();
    release_contexts();
  });
  nb::register_exception_translator(&translate_error);
  nb::set_leak_warnings(false);  // a plan may well live until the process ends
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(&before_fork),
      nb::arg("after_in_parent") = nb::cpp_function(&after_fork),
      nb::arg("after_in_child") = nb::cpp_function(&after_fork));
  Py_AtExit(&stop_kokkos);
}

}  // namespace
}  // namespace strew::python

NB_MODULE(_core, core) { strew::python::define(core); }
