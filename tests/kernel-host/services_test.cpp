#include <latch>
#include <thread>

#include "support.hpp"

namespace {

struct Squares {
  static void run(const sdk::Call& call, const float& fail_from, sdk::Vector<float> out) {
    call.parallel_for(out.size, [&](const sdk::Call& task, Index index) {
      if (static_cast<float>(index) >= fail_from) {
        throw std::runtime_error("a worker threw");
      }
      sdk::Scratch scratch(task);
      const sdk::Vector<float> terms = scratch.vector<float>(index);
      task.parallel_for(index, [&](const sdk::Call&, Index term) {
        terms[term] = static_cast<float>(2 * term + 1);
      });
      out[index] = std::accumulate(terms.data, terms.data + index, 0.0F);
    });
  }
};

struct Endless {
  static void run(const sdk::Call& call, float&) {
    for (;;) {
      call.check_cancelled();
      std::this_thread::yield();
    }
  }
};

/// The caller's task ends once the worker's has begun, and the worker's never does.
struct EndlessOnAWorker {
  static void run(const sdk::Call& call, float& out) {
    std::latch both(2);
    const std::thread::id caller = std::this_thread::get_id();
    call.parallel_for(2, [&](const sdk::Call& task, Index) {
      both.arrive_and_wait();
      if (std::this_thread::get_id() != caller) {
        Endless::run(task, out);
      }
    });
  }
};

struct Greedy {
  static void run(const sdk::Call& call, float&) {
    sdk::Scratch(call).array<float>(Index{1} << 56);
  }
};

/// Takes over `add`, hands the call on, and doubles the result through a second nested call.
void doubled_add(sdk::Composer& c) {
  const sdk::View sum = c.temporary({});
  c.run(0, {c[0], c[1], sum});
  c.run(0, {sum, sum, c[2]});
}

}  // namespace

TEST_CASE("parallel_for nests, gives each task scratch, and carries failures out") {
  sdk::Registry registry = linked_plugin();
  registry.add_kernel<Squares>("test.squares");
  const Context context = context_with(registry, {.cpu_threads = 4, .parallel_work_threshold = 0});
  std::vector<float> out(300);
  const auto run = [&](float fail_from) {
    context.execute("test.squares", {Tensor(&fail_from, {})}, {Tensor(out.data(), {300})});
  };
  check_error(ErrorKind::Backend, "test.squares: a worker threw", [&] { run(100); });
  run(1000);
  CHECK(std::ranges::equal(counting(300), out, {}, [](float x) { return x * x; }));
}

TEST_CASE("a call can be cancelled, or run out of scratch") {
  sdk::Registry registry = linked_plugin();
  registry.add_kernel<Endless>("test.endless");
  registry.add_kernel<Greedy>("test.greedy");
  const Context context = context_with(registry);
  float out = 0;
  check_error(ErrorKind::Cancelled, "interrupted", [&] {
    context.execute("test.endless", {}, {Tensor(&out, {})}, {.interrupted = [] { return true; }});
  });
  check_error(ErrorKind::Memory, "bytes of scratch",
              [&] { context.execute("test.greedy", {}, {Tensor(&out, {})}); });
}

TEST_CASE("a caller that is only waiting for a worker still polls for cancellation") {
  sdk::Registry registry = linked_plugin();
  registry.add_kernel<EndlessOnAWorker>("test.endless");
  const Context context = context_with(registry, {.cpu_threads = 2, .parallel_work_threshold = 0});
  float out = 0;
  check_error(ErrorKind::Cancelled, "interrupted", [&] {
    context.execute("test.endless", {}, {Tensor(&out, {})}, {.interrupted = [] { return true; }});
  });
}

TEST_CASE("a nested call passes over its own kernel, and shows in explain and trace") {
  sdk::Registry registry = linked_plugin("test", "hyperfold");
  registry.add_import("hyperfold.add");
  const sdk::Contract add{
      "hyperfold.add",
      {sdk::input("x", HF_ARRAY), sdk::input("y", HF_ARRAY), sdk::output("out", HF_ARRAY)}};
  sdk::add_composition(registry, add, {doubled_add}, {.name = "doubled"});
  const Context context = context_with(registry, {.plugins = {{"operations", "cpu-scalar"}}});
  const auto x = counting(5);
  std::vector<float> out(5);
  const Tensor input(x.data(), {5});

  const Trace trace = context.trace();
  context.execute("hyperfold.add", {input, input}, {Tensor(out.data(), {5})});
  CHECK(out == std::vector<float>{0, 4, 8, 12, 16});
  const std::vector<TraceEvent> events = trace.events();
  REQUIRE(events.size() == 3);
  CHECK((events[0].kernel == "doubled" && !events[0].leaf && events[0].depth == 0));
  CHECK((events[2].plugin == "cpu-scalar" && events[2].leaf && events[2].depth == 1));

  const Explanation explanation =
      context.explain(context.operation("hyperfold.add"), {input, input});
  CHECK(explanation.children.at(0).plugin == "cpu-scalar");
  CHECK(explanation.scratch_bytes == 5 * 4);
}

TEST_CASE("prepared state and attributes reach every piece, and the state is released") {
  static int alive = 0;
  const hf_format format{sizeof(hf_format), HF_SCALAR, HF_WRITE, HF_INT64};
  hf_kernel kernel{.operation = "test.total", .formats = &format, .format_count = 1};
  kernel.prepare = [](const hf_call* call, void** state) -> hf_status {
    const auto terms = sdk::Call(call).integers(0);
    *state = new Index(std::accumulate(terms.begin(), terms.end(), call->attributes[1].integer));
    ++alive;
    return HF_OK;
  };
  kernel.release = [](void*, void* state) {
    delete static_cast<Index*>(state);
    --alive;
  };
  kernel.run = [](const hf_call* call) -> hf_status {
    *static_cast<Index*>(call->views[0].data) = *static_cast<const Index*>(call->state);
    return HF_OK;
  };
  sdk::Registry registry = linked_plugin();
  registry.add_contract(
      {.operation = "test.total",
       .operands = {sdk::output("out", HF_SCALAR, nullptr, HF_RULE_INT64)},
       .attributes = {sdk::integers_attribute("terms"), sdk::integer_attribute("start", 100)}});
  registry.add_kernel(kernel, {});
  const Context context = context_with(registry);

  std::vector<Index> out(100000);
  const auto run = [&](const Attribute& attribute) {
    context.execute("test.total", {}, {Tensor(out.data(), {100000})}, {.attributes = {attribute}});
  };
  run({"terms", std::vector<Index>{1, 2, 3}});
  CHECK(std::ranges::count(out, 106) == 100000);
  CHECK(alive == 0);
  check_error(ErrorKind::Value, "did you mean \"terms\"", [&] { run({"term", Index{1}}); });
  check_error(ErrorKind::Type, "start is a real number; expected an integer",
              [&] { run({"start", 0.5}); });
}

TEST_CASE("a nested assessment is written only as far as its size allows") {
  struct Grown {
    hf_assessment known;
    Index later;
  };
  static Grown answer;
  const hf_format format{sizeof(hf_format), HF_SCALAR, HF_WRITE, HF_FLOAT32};
  hf_kernel kernel{.operation = "test.ask", .formats = &format, .format_count = 1};
  kernel.run = [](const hf_call* call) {
    float x = 0;
    const hf_view views[]{{.data = &x, .dtype = HF_FLOAT32}, call->views[0]};
    const hf_request request{sizeof(hf_request), 0, views, 2, nullptr, 0, 1, 1};
    return call->host->assess(call, &request, &answer.known);
  };
  sdk::Registry registry = linked_plugin();
  registry.add_import("hyperfold.sqrt");
  registry.add_kernel(kernel, {});
  const Context context = context_with(registry);
  const auto ask = [&](std::uint32_t size) {
    answer = {{.struct_size = size, .threads = -7}, -7};
    float out = 0;
    context.execute("test.ask", {}, {Tensor(&out, {})});
  };
  ask(sizeof(Grown));
  CHECK((answer.known.struct_size == sizeof(Grown) && answer.known.threads == 1));
  CHECK(answer.later == -7);
  check_error(ErrorKind::Backend, "the assessment has struct_size 16", [&] { ask(16); });
  CHECK(answer.known.threads == -7);
}

TEST_CASE("an unnamed scratch formula that overflows asks for more than any memory") {
  for (const char* space : {"9^999", "9^999*0"}) {
    sdk::Registry registry = linked_plugin();
    registry.add_kernel<Greedy>("test.greedy", {.space = space});
    const Context context = context_with(registry);
    float out = 0;
    CHECK(context.explain(context.operation("test.greedy"), {}, {Tensor(&out, {})}).scratch_bytes ==
          Index{1} << 62);
  }
}
