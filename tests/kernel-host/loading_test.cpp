#include "support.hpp"

namespace {

const std::filesystem::path samples = TEST_PLUGINS;

ContextBuilder empty_builder() { return ContextBuilder({.plugins = std::vector<std::string>{}}); }

void check_sample_works(const Context& context) {
  const float x[] = {1, 2};
  float y[] = {0, 0};
  context.execute("sample.negate", {Tensor(x, {2})}, {Tensor(y, {2})});
  CHECK(y[1] == -2);
  // Its contract is implied, so only the kernel can refuse, even with nothing to write.
  check_error(ErrorKind::Value, "the lengths differ",
              [&] { context.execute("sample.negate", {Tensor(x, {2})}, {Tensor(y, {0})}); });
}

}  // namespace

TEST_CASE("the host runs with no plug-ins") {
  const TemporaryFolder nothing;
  for (const Context& context :
       {empty_builder().build(), Context({.plugin_directory = nothing.path})}) {
    CHECK(context.operations().empty());
    CHECK(std::ranges::none_of(context.plugins(), &PluginRecord::loaded));
    check_error(ErrorKind::UnknownOperation, "hyperfold.add@1",
                [&] { context.operation("hyperfold.add"); });
  }
}

TEST_CASE("a plug-in loads from its manifest or as a bare library") {
  for (const char* file : {"sample.json", "libsample.so"}) {
    ContextBuilder builder = empty_builder();
    builder.load_plugin(samples / "none" / file);
    const Context context = std::move(builder).build();
    CHECK(context.operations() == std::vector<OperationId>{"sample.negate@1", "sample.negate@2"});
    CHECK(context.plugins().back().version == "1.2.3");
    check_sample_works(context);
  }
}

TEST_CASE("a plug-in that fails halfway leaves the builder unchanged and usable") {
  for (const auto& [fault, cause] :
       {std::pair("halfway", "null run callback"), std::pair("create", "licence server")}) {
    ContextBuilder unchanged = empty_builder();
    ContextBuilder usable = empty_builder();
    const std::size_t records = usable.plugins().size();
    const std::filesystem::path manifest = samples / fault / "sample.json";
    check_error(ErrorKind::Plugin, cause, [&] { unchanged.load_plugin(manifest); });
    check_error(ErrorKind::Plugin, manifest.string(), [&] { usable.load_plugin(manifest); });

    CHECK(unchanged.plugins().size() == records);
    CHECK(std::move(unchanged).build().operations().empty());
    // The same id, namespace and first operation are all still free.
    usable.load_plugin(samples / "none" / "sample.json");
    check_sample_works(std::move(usable).build());
  }
}

TEST_CASE("an exception from a create callback refuses the plug-in") {
  hf_plugin descriptor = linked_plugin().descriptor();
  descriptor.create = [](void**, hf_error*) -> hf_status { throw std::runtime_error("no device"); };
  descriptor.destroy = [](void*) { FAIL("nothing was created"); };
  check_error(ErrorKind::Plugin, "no device", [&] { empty_builder().add_plugin(descriptor); });
}

TEST_CASE("CPU features are checked before the library is opened") {
  const TemporaryFolder bundle;
  const auto manifest =
      bundle.write("future/future.json", R"({"format_version": 1, "id": "future", "version": "1",
      "library": "absent.so", "abi": {"major": 1, "minor": 0}, "cpu_features": ["avx4096"]})");
  check_error(ErrorKind::Plugin, "it needs avx4096",
              [&] { empty_builder().load_plugin(manifest); });
  check_error(ErrorKind::Plugin, "it needs avx4096",
              [&] { Context({.plugins = {{"future"}}, .plugin_directory = bundle.path}); });

  const PluginRecord record = Context({.plugin_directory = bundle.path}).plugins().at(0);
  CHECK_FALSE(record.loaded);
  CHECK_FALSE(record.broken);
  CHECK(record.missing_cpu_features == std::vector<std::string>{"avx4096"});
}

TEST_CASE("a broken bundled plug-in is reported and the others load") {
  const TemporaryFolder bundle;
  bundle.write("bad/bad.json", "{");
  std::filesystem::copy(samples / "none", bundle.path / "good");
  const Context context({.plugin_directory = bundle.path});
  check_sample_works(context);
  CHECK(context.plugins().at(1).broken);
  CHECK(context.plugins().at(1).reason.contains("bad.json:1:2"));
}

TEST_CASE("bundled plug-ins are chosen by name") {
  check_error(ErrorKind::Plugin, "did you mean \"cpu-scalar\"",
              [] { Context({.plugins = {{"cpu-scaler"}}}); });
  check_error(ErrorKind::Plugin, "requires the plug-in \"operations\"",
              [] { Context({.plugins = {{"cpu-scalar"}}}); });
  CHECK(std::ranges::count_if(Context({.plugins = {{"cpu-scalar", "operations"}}}).plugins(),
                              &PluginRecord::loaded) == 2);
}

TEST_CASE("a builder is sealed once") {
  ContextBuilder builder = empty_builder();
  std::move(builder).build();
  // NOLINTBEGIN(bugprone-use-after-move)
  check_error(ErrorKind::Value, "already been sealed",
              [&] { builder.load_plugin(samples / "none" / "sample.json"); });
  // NOLINTEND(bugprone-use-after-move)
}

TEST_CASE("each context has its own instance, destroyed with its last copy") {
  static int alive = 0;
  struct Counted {
    Counted() { ++alive; }
    ~Counted() { --alive; }
  };
  sdk::Registry registry = linked_plugin();
  registry.set_instance<Counted>();
  {
    const Context first = context_with(registry);
    std::optional<Context> second = context_with(registry);
    const Context copy = *second;
    second.reset();
    CHECK(alive == 2);
  }
  CHECK(alive == 0);
}
