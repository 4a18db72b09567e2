#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "support.hpp"

using namespace std::chrono_literals;

namespace {

/// A context whose "test.step" gives its one operand to `step`.
Context stepping(std::function<void(double&)> step, ContextOptions options = {}) {
  using Value = CpuScalarArg<double, OperandRole::Output, OperandAccess::ReadWrite>;
  ContextBuilder builder(std::move(options));
  builder.extension("test")
      .register_operation(
          {"test.step", {{OperandRole::Output, OperandAccess::ReadWrite, OperandKind::Scalar}}})
      .register_cpu_kernel<Value>("test.step", BackendKind::CpuScalar, std::move(step));
  return std::move(builder).build();
}

}  // namespace

TEST_CASE("submit returns while the kernel runs") {
  std::latch gate(1);
  const Context context = stepping([&](double& value) {
    gate.wait();
    value = 7;
  });
  HostScalar<double> value;
  const Execution execution = context.submit("test.step", {}, {value});
  CHECK_FALSE(execution.done());
  CHECK_FALSE(execution.wait_for(1ms));
  CHECK_FALSE(execution.wait_for(std::chrono::milliseconds::min()));
  const std::jthread opener([&] {
    std::this_thread::sleep_for(20ms);
    gate.count_down();
  });
  CHECK(execution.wait_for(std::chrono::milliseconds::max()));
  execution.wait();
  CHECK(execution.done());
  CHECK(value.value() == 7);
  CHECK(Execution().done());
}

TEST_CASE("submissions run in order, so one may read another's output") {
  const Context context;
  std::vector<double> fibonacci(70, 1);
  std::vector<Execution> executions;
  for (double* next = &fibonacci[2]; next <= &fibonacci.back(); ++next) {
    executions.push_back(context.submit(
        "hyperfold.add", {Tensor(next - 2, {}), Tensor(next - 1, {})}, {Tensor(next, {})}));
  }
  executions.back().wait();
  CHECK(fibonacci.back() == 190392490709135);
}

TEST_CASE("many threads may submit at once") {
  const Context context = stepping([](double& value) { ++value; });
  HostScalar<double> count;
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int round = 0; round < 100; ++round) {
        context.submit("test.step", {}, {count}).wait();
      }
    });
  }
  callers.clear();
  CHECK(count.value() == 400);
}

TEST_CASE("a bad call is refused at once, and a kernel's failure by each wait") {
  const Context context;
  HostArray<double> stack({2, 1, 1});
  HostArray<double> inverses({2, 1, 1});
  *stack.data() = 4;
  check_error(ErrorKind::Value, "hyperfold.inv", [&] {
    std::ignore = context.submit("hyperfold.inv", {stack}, {HostMatrix<double>(3, 3)});
  });
  const Execution failed = context.submit("hyperfold.inv", {stack}, {inverses});
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Error error = error_of([&] { failed.wait(); });
    CHECK(error.kind() == ErrorKind::Numerical);
    CHECK(error.index() == std::vector<Index>{1});
  }
  CHECK(failed.done());

  context.submit("hyperfold.inv", {stack}, {inverses}, {.on_failure = OnFailure::FillNan}).wait();
  CHECK(inverses.data()[0] == 0.25);
  CHECK(std::isnan(inverses.data()[1]));
}

TEST_CASE("an execution keeps its context and options, and waits when destroyed or replaced") {
  HostMatrix<double> a(1, 1);
  HostMatrix<double> power(1, 1);
  a(0, 0) = 2;
  const Execution outliving =
      Context().submit("hyperfold.matrix_power", {a}, {power}, {{{"exponent", Index{10}}}});
  outliving.wait();
  CHECK(power(0, 0) == 1024);

  const Context slow = stepping([](double& value) {
    std::this_thread::sleep_for(10ms);
    ++value;
    throw std::runtime_error("nobody asks for this error");
  });
  HostScalar<double> count;
  Execution execution = slow.submit("test.step", {}, {count});
  execution = Execution();
  CHECK(count.value() == 1);
  {
    const Execution dropped = slow.submit("test.step", {}, {count});
  }
  CHECK(count.value() == 2);
}

TEST_CASE("a submitted kernel may itself submit and wait, from any of its threads") {
  const Context* self = nullptr;
  const Context context = stepping(
      [&](double& value) {
        const double three = 3;
        self->submit("hyperfold.add", {Tensor(&three, {}), Tensor(&three, {})},
                     {Tensor(&value, {})})
            .wait();
      },
      {.cpu_threads = 3, .parallel_work_threshold = 0});
  self = &context;
  HostVector<double> values(64);
  context.submit("test.step", {}, {values}).wait();
  CHECK(std::ranges::count(values, 6) == 64);
}

// ThreadSanitizer cannot start a thread in the child of a threaded process.
#ifndef __SANITIZE_THREAD__
TEST_CASE("a forked child does not wait for its parent's submissions, and can make its own") {
  std::latch started(1);
  std::latch gate(1);
  const Context context = stepping([&](double& value) {
    if (value == 0) {
      started.count_down();
      gate.wait();
    }
    ++value;
  });
  HostScalar<double> value;
  const Execution pending = context.submit("test.step", {}, {value});
  started.wait();
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = error_of([&] { pending.wait(); }).kind() == ErrorKind::Backend;
    value.value() = 10;
    context.submit("test.step", {}, {value}).wait();
    _exit(refused && value.value() == 11 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  gate.count_down();
  pending.wait();
  CHECK(status == 0);
  CHECK(value.value() == 1);
}
#endif
