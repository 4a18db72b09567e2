// Planning from Python: what a rehearsed call fixes, what it needs, and its settled kernels.
#include <pybind11/stl.h>

#include "dispatch/budget.hpp"
#include "plans.hpp"
#include "running.hpp"

namespace hyperfold::python {
namespace {

py::list to_list(const std::vector<TensorContract>& contracts) {
  py::list list;
  for (const TensorContract& contract : contracts) {
    list.append(py::make_tuple(contract.name, name_of(contract.dtype), to_tuple(contract.shape),
                               contract.batched));
  }
  return list;
}

/// Gives an error the name of the function that is being planned.
template <class Action>
auto labelled(const RecordedStep& recorded, const Action& action) {
  try {
    return action();
  } catch (const Error&) {
    set_python_error(std::current_exception(), recorded.label);
    throw py::error_already_set();
  }
}

py::dict assess(const RecordedStep& self, py::handle limits, std::vector<std::string> preferred) {
  return labelled(self, [&] {
    return to_dict(self.step.assess(detail::Choices(parse_limits(limits), std::move(preferred))));
  });
}

BoundContext settle(const std::vector<const RecordedStep*>& recorded, py::handle limits,
                    const std::vector<std::string>& preferred) {
  std::vector<detail::PlanStep> steps;
  steps.reserve(recorded.size());
  for (const RecordedStep* each : recorded) {
    steps.push_back(each->step);
  }
  const ResourceLimits budget = parse_limits(limits);
  return labelled(*recorded.at(0), [&] {
    BoundContext twin{steps[0].context};
    without_gil([&](PyThreadState*) {
      twin.plan = std::make_shared<detail::PlanState>(steps, budget, preferred);
    });
    return twin;
  });
}

}  // namespace

ResourceLimits parse_limits(py::handle limits) {
  const auto get = [&](const char* name) { return limits.attr(name).cast<Index>(); };
  return {get("warn_lanes"), get("max_lanes"), get("warn_pairs"), get("max_pairs"),
          limits.attr("max_scratch_bytes").cast<std::optional<Index>>()};
}

void bind_steps(py::module_& module) {
  py::class_<RecordedStep>(module, "Step")
      .def_readonly("label", &RecordedStep::label)
      .def_readonly("operands", &RecordedStep::inputs)
      .def_property_readonly(
          "inputs", [](const RecordedStep& self) { return to_list(self.step.declaration.inputs); })
      .def_property_readonly(
          "outputs",
          [](const RecordedStep& self) { return to_list(self.step.declaration.outputs); })
      .def_property_readonly("results",
                             [](const RecordedStep& self) {
                               std::vector<View> views;
                               views.reserve(self.step.outputs.size());
                               for (const Tensor& output : self.step.outputs) {
                                 views.push_back({output, py::none()});
                               }
                               return views;
                             })
      .def_property_readonly("device",
                             [](const RecordedStep& self) {
                               const int device = self.step.declaration.device;
                               return device < 0 ? std::nullopt : std::optional(device);
                             })
      .def("redeclare",
           [](RecordedStep& self, std::size_t input, const std::string& name, bool batched) {
             self.step.declaration.inputs.at(input).name = name;
             self.step.declaration.inputs.at(input).batched = batched;
           })
      .def("rename_output",
           [](RecordedStep& self, std::size_t output, const std::string& name) {
             self.step.declaration.outputs.at(output).name = name;
           })
      .def("assess", assess);
  module.def("settle", settle);
  module.def("judge", [](py::handle limits, Index lanes, Index pairs, Index scratch_bytes) {
    const detail::Footprint needs{lanes, pairs, scratch_bytes};
    const ResourceLimits budget = parse_limits(limits);
    return std::pair(describe_excess(needs, budget), describe_warning(needs, budget));
  });
  module.attr("BUDGET_REMEDY") = detail::budget_remedy;
}

}  // namespace hyperfold::python
