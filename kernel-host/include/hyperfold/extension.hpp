// Typed registration: operations and kernels that are compiled into the program. They get the same
// batching, threads and adaptation as a plug-in's.
#pragma once

#include <hyperfold/error.hpp>
#include <hyperfold/operation_id.hpp>
#include <hyperfold/sdk/operands.hpp>
#include <hyperfold/types.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace hyperfold {

namespace detail {
struct Extension;

template <class T, OperandAccess Access>
using Accessed = std::conditional_t<Access == OperandAccess::Read, const T, T>;

/// Ties one of the SDK's parameter types to a role. The callback is given a `Shown`.
template <class Parameter, OperandRole Role, OperandAccess Access, class Shown = Parameter>
struct Argument {
  using View = Shown;
  static constexpr OperandRole role = Role;
  static constexpr hf_format format = [] {
    hf_format declared = sdk::OperandTraits<Parameter>::format;
    declared.access = static_cast<hf_access>(Access);
    return declared;
  }();

  static View get(const hf_view& view) {
    if constexpr (std::is_same_v<Parameter, Shown>) {
      return sdk::OperandTraits<Parameter>::get(&view, 0);
    } else if constexpr (std::is_pointer_v<Shown>) {
      return static_cast<Shown>(view.data);
    } else {
      const Parameter vector = sdk::OperandTraits<Parameter>::get(&view, 0);
      return View(vector.data, vector.size);
    }
  }
};
}  // namespace detail

/// Its View is a reference.
template <class T, OperandRole Role, OperandAccess Access>
using CpuScalarArg = detail::Argument<detail::Accessed<T, Access>&, Role, Access>;

/// Its View is a std::span.
template <class T, OperandRole Role, OperandAccess Access>
using CpuDenseRealVectorArg = detail::Argument<sdk::Contiguous<detail::Accessed<T, Access>>, Role,
                                               Access, std::span<detail::Accessed<T, Access>>>;
template <class Part, OperandRole Role, OperandAccess Access>
using CpuDenseComplexVectorArg = CpuDenseRealVectorArg<std::complex<Part>, Role, Access>;

/// Its View is a packed sdk::Matrix.
template <class T, OperandRole Role, OperandAccess Access,
          MatrixLayout Layout = MatrixLayout::RowMajor>
using CpuDenseRealMatrixArg = detail::Argument<
    std::conditional_t<Layout == MatrixLayout::RowMajor, sdk::RowMajor<detail::Accessed<T, Access>>,
                       sdk::ColumnMajor<detail::Accessed<T, Access>>>,
    Role, Access>;
template <class Part, OperandRole Role, OperandAccess Access,
          MatrixLayout Layout = MatrixLayout::RowMajor>
using CpuDenseComplexMatrixArg = CpuDenseRealMatrixArg<std::complex<Part>, Role, Access, Layout>;

/// For CUDA kernels, whose views hold device addresses. A scalar's View is a pointer.
template <class T, OperandRole Role, OperandAccess Access>
using CudaScalarArg =
    detail::Argument<detail::Accessed<T, Access>&, Role, Access, detail::Accessed<T, Access>*>;
template <class T, OperandRole Role, OperandAccess Access>
using CudaDenseRealVectorArg = CpuDenseRealVectorArg<T, Role, Access>;
template <class Part, OperandRole Role, OperandAccess Access>
using CudaDenseComplexVectorArg = CpuDenseComplexVectorArg<Part, Role, Access>;
template <class T, OperandRole Role, OperandAccess Access,
          MatrixLayout Layout = MatrixLayout::RowMajor>
using CudaDenseRealMatrixArg = CpuDenseRealMatrixArg<T, Role, Access, Layout>;
template <class Part, OperandRole Role, OperandAccess Access,
          MatrixLayout Layout = MatrixLayout::RowMajor>
using CudaDenseComplexMatrixArg = CpuDenseComplexMatrixArg<Part, Role, Access, Layout>;

struct OperandSpec {
  OperandRole role;
  OperandAccess access;
  OperandKind kind;
  /// Optional names for the core axes, as in hf_operand. The host checks that equal names agree.
  std::string axes{};
};

struct OperationSpec {
  OperationId id;
  /// Inputs, then outputs, each numbered from 0.
  std::vector<OperandSpec> operands;
};

/// Registers in one namespace, until its builder is sealed. A call that throws changes nothing.
class ExtensionRegistrar {
 public:
  explicit ExtensionRegistrar(std::weak_ptr<detail::Extension> extension)
      : extension_(std::move(extension)) {}

  ExtensionRegistrar& register_operation(const OperationSpec& operation);

  /// `callback` takes each argument's View, for one item. Threads call it concurrently, and what it
  /// throws becomes the call's Error.
  template <class... Arguments, class Callback>
  ExtensionRegistrar& register_cpu_kernel(const OperationId& id, BackendKind backend,
                                          Callback callback) {
    if (backend == BackendKind::Cuda) {
      throw Error(ErrorKind::Value, "a CPU kernel's backend must be CpuScalar or CpuSimd");
    }
    return register_callback<Arguments...>(
        id, backend, [callback = std::move(callback)](void*, typename Arguments::View... views) {
          callback(views...);
        });
  }

  /// The same for device operands. `callback` takes the stream, as a `void*`, before the views. It
  /// enqueues one item's work there, with the device current, and returns without waiting.
  template <class... Arguments, class Callback>
  ExtensionRegistrar& register_cuda_kernel(const OperationId& id, Callback callback) {
    return register_callback<Arguments...>(id, BackendKind::Cuda, std::move(callback));
  }

 private:
  template <class... Arguments, class Callback>
  ExtensionRegistrar& register_callback(const OperationId& id, BackendKind backend,
                                        Callback callback) {
    const auto run = [](const hf_call* call) {
      return sdk::guard(call->error, [call] {
        try {
          [call]<std::size_t... I>(std::index_sequence<I...>) {
            (*static_cast<const Callback*>(call->data))(call->stream,
                                                        Arguments::get(call->views[I])...);
          }(std::index_sequence_for<Arguments...>{});
        } catch (const Error& error) {
          throw sdk::Failure(
              std::min<hf_status>(static_cast<hf_status>(error.kind()), HF_BACKEND_FAILURE),
              error.what(), error.pivot());
        }
      });
    };
    return register_kernel(id, backend, {Arguments::role...}, {Arguments::format...}, run,
                           std::make_shared<Callback>(std::move(callback)));
  }

  ExtensionRegistrar& register_kernel(const OperationId& id, BackendKind backend,
                                      const std::vector<OperandRole>& roles,
                                      const std::vector<hf_format>& formats,
                                      hf_status (*run)(const hf_call*), std::shared_ptr<void> data);

  std::weak_ptr<detail::Extension> extension_;
};

}  // namespace hyperfold
