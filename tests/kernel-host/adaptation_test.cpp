#include "support.hpp"

namespace {

/// Both kernels index raw memory, so they are right only if the host delivers their formats.
struct NumberByColumns {
  static void run(const sdk::Call&, sdk::ColumnMajor<const float> a,
                  sdk::ReadWrite<sdk::ColumnMajor<float>> out) {
    for (Index i = 0; i < a.rows * a.columns; ++i) {
      out.data[i] += a.data[i] + 100 * static_cast<float>(i);
    }
  }
};

struct SwapPlanes {
  static void run(const sdk::Call&, sdk::Split<sdk::Contiguous<const float>> x,
                  sdk::Split<sdk::Contiguous<float>> out) {
    std::copy_n(x.real.data, x.real.size, out.imag.data);
    std::copy_n(x.imag.data, x.imag.size, out.real.data);
  }
};

sdk::Registry& adapting_plugin() {
  static sdk::Registry registry = [] {
    sdk::Registry plugin = linked_plugin();
    plugin.add_kernel<NumberByColumns>("test.number");
    plugin.add_kernel<SwapPlanes>("test.swap");
    return plugin;
  }();
  return registry;
}

}  // namespace

TEST_CASE("layouts are adapted both ways, and a read-write output keeps its values") {
  const Context context = context_with(adapting_plugin());
  const auto a = counting(6);
  std::vector<float> out(12, 1000);
  const Tensor repeated(a.data(), {2, 2, 3}, {0, 3, 1});
  context.execute("test.number", {repeated}, {Tensor(out.data(), {2, 2, 3})});
  CHECK(out ==
        std::vector<float>{1000, 1201, 1402, 1103, 1304, 1505, 1000, 1201, 1402, 1103, 1304, 1505});

  const Operation number = context.operation("test.number");
  const Explanation adapted = context.explain(number, {repeated}, {Tensor(out.data(), {2, 2, 3})});
  CHECK(adapted.adaptations ==
        std::vector<std::string>{"input 0: column-major", "output 0: column-major"});
  CHECK(adapted.scratch_bytes == (6 + 12) * 4);
  CHECK(context
            .explain(number, {Tensor(a.data(), {3, 2}).transposed()},
                     {Tensor(out.data(), {3, 2}).transposed()})
            .adaptations.empty());
}

TEST_CASE("halves are widened for a single-precision kernel, and doubles are never narrowed") {
  const Context context = context_with(adapting_plugin());
  const BFloat16 a[] = {sdk::cast<BFloat16>(1.0F), sdk::cast<BFloat16>(2.0F)};
  BFloat16 out[2] = {};
  context.execute("test.number", {Tensor(a, {1, 2})}, {Tensor(out, {1, 2})});
  CHECK(sdk::cast<float>(out[1]) == 102);

  double wide[2] = {};
  check_error(ErrorKind::NoKernel, "takes float64", [&] {
    context.execute("test.number", {Tensor(wide, {1, 1})}, {Tensor(wide + 1, {1, 1})});
  });
}

TEST_CASE("interleaved, split and conjugated complex data reach a split kernel") {
  const Context context = context_with(adapting_plugin());
  const Complex64 x[] = {{1, 2}, {3, 4}};
  Tensor conjugated(x, {2});
  conjugated.conjugated = true;
  float real[2] = {};
  float imag[2] = {};
  Tensor split(real, DType::Complex64, {2});
  split.imaginary = imag;
  context.execute("test.swap", {conjugated}, {split});
  CHECK(real[1] == -4);
  CHECK(imag[1] == 3);

  Complex64 sum[2];
  context.execute("hyperfold.add", {split, Tensor(x, {2})}, {Tensor(sum, {2})});
  CHECK(sum[1] == Complex64(-1, 7));
}

TEST_CASE("the host converts nothing by itself") {
  const Context context = context_with(adapting_plugin(), {.plugins = std::vector<std::string>{}});
  auto memory = counting(8);
  check_error(ErrorKind::NoKernel, "no loaded plug-in converts", [&] {
    context.execute("test.number", {Tensor(memory.data(), {2, 2})},
                    {Tensor(memory.data() + 4, {2, 2})});
  });
}
