#include <hyperfold/context_builder.hpp>
#include <map>

#include "api/extension.hpp"
#include "context_state.hpp"
#include "dispatch/budget.hpp"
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
  detail::check_limits(options.resource_limits);
}

}  // namespace

struct ContextBuilder::State {
  ContextOptions options;
  detail::Loader loader;
  std::map<std::string, std::shared_ptr<detail::Extension>> extensions;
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

ExtensionRegistrar ContextBuilder::extension(const std::string& id) {
  std::shared_ptr<detail::Extension>& extension = state().extensions[id];
  if (extension == nullptr) {
    if (!is_dotted_name(id)) {
      fail(ErrorKind::Value, "the extension id \"", id,
           "\" is malformed; expected identifiers joined by dots");
    }
    auto created = std::make_shared<detail::Extension>();
    try {
      state_->loader.add(
          {sizeof(hf_plugin), HF_ABI_MAJOR, HF_ABI_MINOR, id.c_str(), "0", id.c_str()},
          Precedence::Explicit);
    } catch (const Error& error) {
      fail(ErrorKind::Value, "extension ", error.what());
    }
    created->plugin = state_->loader.plugins().back();
    extension = std::move(created);
  }
  return ExtensionRegistrar(extension);
}

const std::vector<PluginRecord>& ContextBuilder::plugins() const {
  return state().loader.records();
}

Context ContextBuilder::build() && {
  const State& self = state();
  Context context(std::make_shared<const detail::ContextState>(self.options, self.loader.records(),
                                                               self.loader.plugins()));
  state_.reset();
  return context;
}

}  // namespace hyperfold
