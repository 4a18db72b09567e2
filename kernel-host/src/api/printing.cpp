#include <hyperfold/description.hpp>
#include <hyperfold/explanation.hpp>
#include <ostream>

namespace hyperfold {
namespace {

const char* text_of(BackendKind backend) {
  return backend == BackendKind::Cuda      ? "CUDA"
         : backend == BackendKind::CpuSimd ? "CPU SIMD"
                                           : "CPU scalar";
}

struct AttributePrinter {
  void operator()(auto number) const { stream << number; }
  void operator()(const std::vector<Index>& items) const {
    stream << '{';
    for (const Index& item : items) {
      stream << (&item == items.data() ? "" : ", ") << item;
    }
    stream << '}';
  }

  std::ostream& stream;
};

void print_nested_calls(std::ostream& stream, const Explanation& caller, std::size_t indent) {
  for (const Explanation& call : caller.children) {
    stream << "calls      " << std::string(indent, ' ') << call.operation << ": " << call.kernel
           << " (" << call.plugin << ")\n";
    print_nested_calls(stream, call, indent + 2);
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const OperationDescription& description) {
  stream << "operation  " << description.id.canonical() << ", from " << description.provenance.id
         << '\n';
  for (const OperationOperandDescription& operand : description.operands) {
    stream << (operand.access == OperandAccess::Read ? "input      " : "output     ")
           << operand.name << ", of rank " << operand.rank << '\n';
  }
  for (const AttributeDescription& attribute : description.attributes) {
    stream << "attribute  " << attribute.name << ", by default ";
    std::visit(AttributePrinter{stream}, attribute.default_value);
    stream << '\n';
  }
  for (const OperationImplementation& kernel : description.implementations) {
    stream << "kernel     " << name_of(kernel.operands.front().dtype) << ": "
           << (kernel.numerics ? kernel.numerics->algorithm + " " : "") << '('
           << kernel.provenance.id << ", " << text_of(kernel.backend) << ")\n";
  }
  return stream;
}

std::ostream& operator<<(std::ostream& stream, const Explanation& explanation) {
  stream << "operation  " << explanation.operation << " in " << name_of(explanation.compute_dtype)
         << '\n';
  stream << "kernel     " << explanation.kernel << " (" << explanation.plugin << ", "
         << text_of(explanation.backend) << ")\n";
  if (explanation.cuda_device < 0) {
    stream << "threads    " << explanation.threads << '\n';
  } else {
    stream << "device     " << explanation.cuda_device << '\n';
  }
  stream << "scratch    " << explanation.scratch_bytes << " bytes\n";
  for (const std::string& adaptation : explanation.adaptations) {
    stream << "adapts     " << adaptation << '\n';
  }
  for (const std::string& step : explanation.steps) {
    stream << "step       " << step << '\n';
  }
  print_nested_calls(stream, explanation, 0);
  for (const RejectedKernel& rejected : explanation.rejected) {
    stream << "rejected   " << rejected.kernel << " (" << rejected.plugin
           << "): " << rejected.reason << '\n';
  }
  return stream;
}

}  // namespace hyperfold
