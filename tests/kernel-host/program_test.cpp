#include <hyperfold/sdk/program_encoding.hpp>

#include "support.hpp"

namespace {

using Values = ProgramBuilder::Values;

/// Solves a x = b, and halves x until it is shorter than 1.
Program shrunken_solution(const Context& context) {
  ProgramBuilder b(context, "shrink");
  const auto a = b.input("a", DType::Float64, {2, 2});
  const auto side = b.input("b", DType::Float64, {2});
  b.set_place("here");
  const Values x = b.while_loop(
      b.call("hyperfold.solve", {a, side}),
      [&](const Values& v) {
        return b.call("hyperfold.less_equal", {b.constant(1), b.call("hyperfold.norm", v)[0]})[0];
      },
      [&](const Values& v) { return b.call("hyperfold.divide", {v[0], b.constant(2)}); }, 10);
  return std::move(b).build(x);
}

}  // namespace

TEST_CASE("a program is an operation, with or without generated code") {
  for (const Context& context : {Context(), Context({.plugins = {{"operations", "cpu-scalar"}}})}) {
    std::vector<double> a{0, 2, 4, 0, 1, 0, 0, 1};
    std::vector<double> b{8, 8};
    std::vector<double> x(4);
    const std::vector inputs{Tensor(a.data(), {2, 2, 2}), Tensor(b.data(), {2})};
    // The plan keeps the program alive.
    const Plan plan = context.plan(shrunken_solution(context), inputs);
    plan.execute(inputs, {Tensor(x.data(), {2, 2})});
    CHECK(x == std::vector{0.25, 0.5, 0.5, 0.5});
    CHECK(plan.explanation().steps[0] == "at here, hyperfold.solve");

    a[7] = 0;
    CHECK_THROWS_WITH(plan.execute(inputs, {Tensor(x.data(), {2, 2})}),
                      doctest::Contains("program.shrink: in matrix 1 of the stack, at here"));
    CHECK_THROWS_WITH(context.infer(shrunken_solution(context), {inputs[0], Tensor(b.data(), {1})}),
                      doctest::Contains("b has items of shape (1,) but the program is for (2,)"));
  }
}

TEST_CASE("a scan stacks its outputs in the order of its inputs") {
  const Context context;
  ProgramBuilder b(context);
  const auto step = [&](const Values& total, const Values& row) {
    const Values sum = b.call("hyperfold.add", {total[0], row[0]});
    return ProgramBuilder::Scanned{sum, sum};
  };
  const Values sums =
      b.scan({b.constant(0, DType::Float32)}, {b.input("xs", DType::Float32, {3})}, step, true)
          .outputs;
  std::vector<float> xs{1, 2, 4};
  std::vector<float> found(3);
  context.execute(std::move(b).build(sums), {Tensor(xs.data(), {3})}, {Tensor(found.data(), {3})});
  CHECK(found == std::vector<float>{7, 6, 4});
}

TEST_CASE("a program prepares each of its calls once, and releases their state with itself") {
  static int made = 0;
  static int released = 0;
  struct Shift {
    struct State {
      explicit State(const sdk::Call& call) : step(call.real(0)) { ++made; }
      State(const State&) = delete;
      State& operator=(const State&) = delete;
      ~State() { ++released; }
      double step;
    };
    static void run(const sdk::Call& call, const double& x, double& out) {
      out = x + call.state<State>().step;
    }
  };
  sdk::Registry registry = linked_plugin();
  registry.add_contract({.operation = "test.shift",
                         .operands = {sdk::input("x", HF_SCALAR), sdk::output("out", HF_SCALAR)},
                         .attributes = {sdk::real_attribute("step", 0)}});
  registry.add_kernel<Shift>("test.shift", {"a sum"});
  const Context context = context_with(registry, {.cpu_threads = 1});
  {
    ProgramBuilder b(context);
    const Values once = b.call("test.shift", {b.input("x", DType::Float64, {})}, {{"step", 1.0}});
    const Values twice = b.call("test.shift", once, {{"step", 10.0}});
    const Program program = std::move(b).build(twice);
    std::vector<double> x(5000, 100);
    std::vector<double> found(x.size());
    context.execute(program, {Tensor(x.data(), {5000})}, {Tensor(found.data(), {5000})});
    CHECK(std::ranges::count(found, 111) == 5000);
    CHECK(made == 2);
    CHECK(released == 0);
  }
  CHECK(released == 2);
}

TEST_CASE("a malformed encoding is refused") {
  namespace program = sdk::program;
  const Context context;
  const Program valid = shrunken_solution(context);
  const auto refuses = [&](const char* fault, const auto& change) {
    program::Program changed = program::decode(valid.encoding());
    change(changed, changed.blocks[0].steps[0]);
    CHECK_THROWS_WITH_AS(Program(context, program::encode(changed)), doctest::Contains(fault),
                         Error);
  };
  refuses("leaves its buffer", [](auto&, auto& solve) { solve.windows[0].offset = 1; });
  refuses("writes where it may not", [](auto&, auto& solve) { solve.windows[2].buffer = 1; });
  refuses("expected a square", [](auto&, auto& solve) { solve.windows[0].shape[1] = 1; });
  refuses("no block of its own",
          [](auto& whole, auto&) { whole.blocks[1].steps.push_back({program::Action::Loop, 1}); });
  CHECK_THROWS_WITH(Program(context, valid.encoding().first(20)),
                    doctest::Contains("ends too soon"));
  CHECK_THROWS_WITH(Program(context, std::vector<Index>{2}), doctest::Contains("format version 2"));
}
