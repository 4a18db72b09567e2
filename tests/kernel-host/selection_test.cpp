#include "support.hpp"

namespace {

/// An `add` that writes its mark. It declines single items, and drops to rank 0 for pairs.
template <int Mark>
struct Marking {
  static void run(const sdk::Call&, const float&, const float&, float& out) { out = Mark; }

  static sdk::Rejection assess(const sdk::Call& call, hf_assessment& needs) {
    needs.rank = call.batch_total() == 2 ? 0 : needs.rank;
    return call.batch_total() == 1 ? "one item is too few" : sdk::accepted;
  }
};

template <int Mark>
sdk::Registry marking_plugin(const char* id, int rank) {
  sdk::Registry registry = linked_plugin(id, "hyperfold");
  registry.rank = rank;
  registry.add_kernel<Marking<Mark>>("hyperfold.add", {.name = "marking"});
  return registry;
}

float one_plus_one(const Context& context, Index count) {
  const float one = 1;
  std::vector<float> out(count);
  context.execute("hyperfold.add", {Tensor(&one, {count}, {0}), Tensor(&one, {})},
                  {Tensor(out.data(), {count})});
  return out[0];
}

}  // namespace

TEST_CASE("an explicit plug-in beats any bundled rank when it accepts") {
  sdk::Registry plugin = marking_plugin<7>("mine", -1000);
  const Context context = context_with(plugin);
  CHECK(one_plus_one(context, 3) == 7);
  CHECK(one_plus_one(context, 1) == 2);

  const float one = 1;
  const RejectedKernel rejected =
      context.explain(context.operation("hyperfold.add"), {Tensor(&one, {}), Tensor(&one, {})})
          .rejected.at(0);
  CHECK(rejected.plugin == "mine");
  CHECK(rejected.reason == "one item is too few");
}

TEST_CASE("a fallback runs only when nothing else will") {
  sdk::Registry plugin = marking_plugin<7>("mine", 1000);
  const auto with_fallback = [&](ContextOptions options) {
    ContextBuilder builder(std::move(options));
    builder.add_plugin(plugin.descriptor(), true);
    return std::move(builder).build();
  };
  CHECK(one_plus_one(with_fallback({}), 3) == 2);
  const Context alone = with_fallback({.plugins = {{"operations"}}});
  CHECK(one_plus_one(alone, 3) == 7);
  check_error(ErrorKind::NoKernel, "mine (marking): one item is too few",
              [&] { one_plus_one(alone, 1); });
}

TEST_CASE("rank decides, then id, and load order never does") {
  std::array plugins{marking_plugin<10>("a", 1), marking_plugin<20>("b", 5),
                     marking_plugin<30>("c", 5)};
  std::array order{0, 1, 2};
  do {
    ContextBuilder builder({.plugins = {{"operations"}}});
    for (const int index : order) {
      builder.add_plugin(plugins[index].descriptor());
    }
    const Context context = std::move(builder).build();
    CHECK(one_plus_one(context, 3) == 20);
    // All three lower their rank to 0, and the one that was asked first keeps the call.
    CHECK(one_plus_one(context, 2) == 20);
  } while (std::ranges::next_permutation(order).found);
}
