// Hyperfold in a C++ program. Its arguments, if any, are plug-ins to load.
#include <cmath>
#include <hyperfold/hyperfold.hpp>
#include <iostream>

namespace {

using namespace hyperfold;

/// An operation of the program's own: the largest magnitude in a vector.
void register_peak(ContextBuilder& builder) {
  using X = CpuDenseRealVectorArg<double, OperandRole::Input0, OperandAccess::Read>;
  using Peak = CpuScalarArg<double, OperandRole::Output, OperandAccess::Write>;
  builder.extension("app")
      .register_operation({"app.peak",
                           {{OperandRole::Input0, OperandAccess::Read, OperandKind::Vector},
                            {OperandRole::Output, OperandAccess::Write, OperandKind::Scalar}}})
      .register_cpu_kernel<X, Peak>("app.peak", BackendKind::CpuScalar,
                                    [](X::View x, Peak::View peak) {
                                      peak = 0;
                                      for (const double value : x) {
                                        peak = std::max(peak, std::abs(value));
                                      }
                                    });
}

void run(const Context& context) {
  // The program's memory is borrowed; a HostMatrix owns its own.
  const double a_values[] = {2, 1, 1, 3};
  const double b_values[] = {4, 7};
  const Tensor a(a_values, {2, 2});
  HostMatrix<double> x(2, 1, context.host_memory(0));
  context.execute("hyperfold.solve", {a, Tensor(b_values, {2, 1})}, {x});
  std::cout << "x = " << x(0, 0) << ", " << x(1, 0) << '\n';
  std::cout << "x asked for NUMA node " << x.requested_numa_id() << " and is on "
            << x.effective_numa_id() << '\n';

  // Submissions run in order. To app.peak, a matrix is a stack of rows.
  HostMatrix<double> square(2, 2);
  HostVector<double> peaks(2);
  const Execution first = context.submit("hyperfold.matmul", {a, a}, {square});
  const Execution second = context.submit("app.peak", {square}, {peaks});
  first.wait();
  second.wait();
  std::cout << "row peaks of a^2 = " << peaks[0] << ", " << peaks[1] << '\n';

  const OperationDescription matmul = context.describe("hyperfold.matmul");
  std::cout << "matmul has " << matmul.implementations.size() << " kernels; this call's is from "
            << context.explain(context.operation(matmul.id), {a, a}).plugin << '\n';

  try {
    context.execute("hyperfold.inv", {HostMatrix<double>(2, 2)}, {square});
  } catch (const Error& error) {
    std::cout << "as expected, " << error.what() << '\n';
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    std::cout << "Hyperfold " << version() << " with " << bundled_plugin_directory() << '\n';
    ContextBuilder builder({.cpu_threads = 2});
    for (int index = 1; index < count; ++index) {
      builder.load_plugin(arguments[index]);
    }
    register_peak(builder);
    run(std::move(builder).build());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
