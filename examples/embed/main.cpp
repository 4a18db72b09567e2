// Hyperfold in a C++ program. Its arguments, if any, are plug-ins to load.
#include <cmath>
#include <hyperfold/hyperfold.hpp>
#include <iostream>

namespace {

using namespace hyperfold;

void solve_and_cube() {
  const Context context({.cpu_threads = 2});

  // A Tensor borrows the program's memory; a HostMatrix owns its own.
  const double a_values[] = {2, 1, 1, 3};
  const double b_values[] = {4, 7};
  const Tensor a(a_values, {2, 2});
  HostVector<double> x(2);
  context.execute("hyperfold.solve", {a, Tensor(b_values, {2})}, {x});

  HostMatrix<double> cube(2, 2);
  context.execute("hyperfold.matrix_power", {a}, {cube}, {.attributes = {{"exponent", Index{3}}}});

  std::cout << "x = " << x[0] << ", " << x[1] << '\n';
  std::cout << "a^3 begins " << cube(0, 0) << ", " << cube(0, 1) << '\n';
}

void invert_by_plan(const Context& context, const Tensor& a) {
  const double values[] = {1, 0, 0, 2, 4, 0, 0, 8};
  const Tensor stack(values, {2, 2, 2});
  HostArray<double> inverses({2, 2, 2});

  const Plan invert = context.plan(context.operation("hyperfold.inv"), {a});
  invert.execute({stack}, {inverses});  // Any number of 2 by 2 float64 matrices.
  const Plan single = invert.to(DType::Float32);

  std::cout << "the last inverse ends with " << inverses.data()[7] << '\n';
  try {
    single.execute({stack}, {inverses});
  } catch (const Error& error) {
    std::cout << "as expected, " << error.what() << '\n';
  }
}

/// An operation of the program's own: the largest magnitude in a vector.
void register_peak(ContextBuilder& builder) {
  using X = CpuDenseRealVectorArg<double, OperandRole::Input0, OperandAccess::Read>;
  using Peak = CpuScalarArg<double, OperandRole::Output, OperandAccess::Write>;
  const auto find_peak = [](X::View x, Peak::View peak) {
    peak = 0;
    for (const double value : x) {
      peak = std::max(peak, std::abs(value));
    }
  };
  builder.extension("app")
      .register_operation({"app.peak",
                           {{OperandRole::Input0, OperandAccess::Read, OperandKind::Vector, "n"},
                            {OperandRole::Output, OperandAccess::Write, OperandKind::Scalar}}})
      .register_cpu_kernel<X, Peak>("app.peak", BackendKind::CpuScalar, find_peak);
}

/// To app.peak, a matrix is a stack of rows.
void submit_two_calls(const Context& context, const Tensor& a) {
  HostMatrix<double> square(2, 2);
  HostVector<double> peaks(2);
  const Execution first = context.submit("hyperfold.matmul", {a, a}, {square});
  const Execution second = context.submit("app.peak", {square}, {peaks});
  first.wait();
  second.wait();
  std::cout << "row peaks of a^2 = " << peaks[0] << ", " << peaks[1] << '\n';
}

void place_memory() {
  const HostMatrix<double> placed(512, 512, {.numa_node = 0});
  std::cout << "node 0 is " << (placed.placement_guaranteed() ? "proven" : "not proven") << '\n';
}

void inspect(const Context& context, const Tensor& a) {
  const OperationDescription matmul = context.describe("hyperfold.matmul");
  std::cout << "matmul has " << matmul.implementations.size() << " kernels; this call's is from "
            << context.explain(context.operation(matmul.id), {a, a}).plugin << '\n';

  HostMatrix<double> inverse(2, 2);
  try {
    context.execute("hyperfold.inv", {HostMatrix<double>(2, 2)}, {inverse});
  } catch (const Error& error) {
    std::cout << "as expected, " << error.what() << '\n';
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    std::cout << "Hyperfold " << version() << " with " << bundled_plugin_directory() << '\n';
    solve_and_cube();

    ContextBuilder builder({.cpu_threads = 2});
    for (int index = 1; index < count; ++index) {
      builder.load_plugin(arguments[index]);
    }
    register_peak(builder);
    const Context context = std::move(builder).build();

    const double values[] = {2, 1, 1, 3};
    const Tensor a(values, {2, 2});
    invert_by_plan(context, a);
    submit_two_calls(context, a);
    place_memory();
    inspect(context, a);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
