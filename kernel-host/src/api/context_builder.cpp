#include <hyperfold/context_builder.hpp>

#include "context_state.hpp"
#include "loading/loader.hpp"
#include "message.hpp"

namespace hyperfold {
namespace {

using detail::fail;
using detail::Precedence;

Precedence precedence_of(bool fallback) {
  return fallback ? Precedence::Fallback : Precedence::Explicit;
}

void check(const ContextOptions& options) {
  if (options.cpu_threads < 0 || options.cpu_threads > detail::max_threads) {
    fail(ErrorKind::Value, "cpu_threads is ", options.cpu_threads, "; expected 0 (automatic) to ",
         detail::max_threads);
  }
  if (options.parallel_work_threshold < 0) {
    fail(ErrorKind::Value, "parallel_work_threshold is ", options.parallel_work_threshold,
         "; expected 0 or more");
  }
}

}  // namespace

struct ContextBuilder::State {
  ContextOptions options;
  detail::Loader loader;
};

ContextBuilder::ContextBuilder(ContextOptions options) : state_(std::make_unique<State>()) {
  check(options);
  if (options.plugin_directory.empty()) {
    options.plugin_directory = bundled_plugin_directory();
  }
  state_->loader.load_bundle(options.plugin_directory, options.plugins);
  state_->options = std::move(options);
}

ContextBuilder::ContextBuilder(ContextBuilder&&) noexcept = default;
ContextBuilder& ContextBuilder::operator=(ContextBuilder&&) noexcept = default;
ContextBuilder::~ContextBuilder() = default;

ContextBuilder::State& ContextBuilder::state() const {
  if (state_ == nullptr) {
    fail(ErrorKind::Value, "this builder has already been sealed; make a new one");
  }
  return *state_;
}

ContextBuilder& ContextBuilder::load_plugin(const std::filesystem::path& path, bool fallback) {
  state().loader.load_file(path, precedence_of(fallback));
  return *this;
}

ContextBuilder& ContextBuilder::add_plugin(const hf_plugin& descriptor, bool fallback) {
  state().loader.add(descriptor, precedence_of(fallback));
  return *this;
}

const std::vector<PluginRecord>& ContextBuilder::plugins() const {
  return state().loader.records();
}

Context ContextBuilder::build() && {
  const auto& [options, loader] = state();
  const Index threads =
      options.cpu_threads > 0 ? options.cpu_threads : detail::default_thread_count();
  Context context(std::make_shared<const detail::ContextState>(options, loader.records(),
                                                               loader.plugins(), threads));
  state_.reset();
  return context;
}

}  // namespace hyperfold
