#include "api/extension.hpp"

#include "message.hpp"

namespace hyperfold {
namespace {

using detail::fail;

/// Calls `change` on the extension's plug-in, and rethrows its errors as ErrorKind::Value.
template <class Change>
void edit(const std::weak_ptr<detail::Extension>& handle, const Change& change) {
  const std::shared_ptr<detail::Extension> extension = handle.lock();
  if (extension == nullptr) {
    fail(ErrorKind::Value, "this registrar's builder has been sealed or destroyed");
  }
  try {
    change(*extension->plugin);
  } catch (const Error& error) {
    fail(ErrorKind::Value, "extension \"", extension->plugin->identity.id, "\": ", error.what());
  }
}

void check_role(const detail::Contract& contract, std::size_t operand, OperandRole role) {
  if (operand < contract.operands.size() && role != contract.role_of(operand)) {
    fail(ErrorKind::Value, contract.id.canonical(), ": operand ", operand,
         " has the wrong role for its place and access; "
         "expected read-only inputs, then writable outputs, each numbered from 0");
  }
}

}  // namespace

ExtensionRegistrar& ExtensionRegistrar::register_operation(const OperationSpec& operation) {
  edit(extension_, [&](detail::Plugin& plugin) {
    std::vector<hf_operand> operands;
    operands.reserve(operation.operands.size());
    for (const OperandSpec& operand : operation.operands) {
      operands.push_back({sizeof(hf_operand), static_cast<hf_kind>(operand.kind),
                          static_cast<hf_access>(operand.access), HF_RULE_ANY, nullptr,
                          operand.axes.empty() ? nullptr : operand.axes.c_str()});
    }
    const std::string id = operation.id.canonical();
    detail::Contract contract(
        {.operation = id.c_str(), .operands = operands.data(), .operand_count = operands.size()},
        plugin);
    for (std::size_t index = 0; index < operands.size(); ++index) {
      check_role(contract, index, operation.operands[index].role);
    }
    plugin.add_contract(std::move(contract));
  });
  return *this;
}

ExtensionRegistrar& ExtensionRegistrar::register_kernel(const OperationId& id, BackendKind backend,
                                                        const std::vector<OperandRole>& roles,
                                                        const std::vector<hf_format>& formats,
                                                        hf_status (*run)(const hf_call*),
                                                        std::shared_ptr<void> data) {
  edit(extension_, [&](detail::Plugin& plugin) {
    const detail::Contract* contract = plugin.find_contract(id);
    if (contract == nullptr) {
      fail(ErrorKind::Value, "it has not registered the operation ", id.canonical());
    }
    for (std::size_t index = 0; index < roles.size(); ++index) {
      check_role(*contract, index, roles[index]);
    }
    plugin.callbacks.reserve(plugin.callbacks.size() + 1);
    const std::string name = id.canonical();
    plugin.add_kernel({.operation = name.c_str(),
                       .name = "typed callback",
                       .backend = static_cast<std::uint32_t>(backend),
                       .rank = backend == BackendKind::CpuSimd ? 1 : 0,
                       .formats = formats.data(),
                       .format_count = formats.size(),
                       .run = run,
                       .data = data.get()},
                      {});
    plugin.callbacks.push_back(std::move(data));
  });
  return *this;
}

}  // namespace hyperfold
