// From Python objects to tensors, through the host, and back.
#include "call.hpp"

#include <pybind11/stl.h>

#include <numeric>

#include "annotated_inputs.hpp"
#include "numpy_arrays.hpp"
#include "options.hpp"
#include "plans.hpp"
#include "running.hpp"
#include "torch_tensors.hpp"

namespace hyperfold::python {
namespace {

using detail::Dispatch;
using TensorList = InlineVector<Tensor, max_views>;

bool is_packed(const Tensor& tensor) {
  Index packed = 1;
  for (std::size_t axis = tensor.rank(); axis-- > 0; packed *= tensor.shape[axis]) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != packed) {
      return tensor.size() == 0;
    }
  }
  return true;
}

/// Whether its first strides descend, or the tensor repeats along some axis and so sets no order.
bool is_in_row_order(const Tensor& tensor, std::size_t axes) {
  Index last = INT64_MAX;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const Index stride = std::abs(tensor.strides[axis]);
    if (tensor.shape[axis] > 1 && (stride == 0 || stride > std::exchange(last, stride))) {
      return stride == 0;
    }
  }
  return true;
}

class PythonCall {
 public:
  explicit PythonCall(const Arguments& arguments)
      : arguments_(arguments),
        context_(py::reinterpret_borrow<py::object>(
            arguments.context == Py_None ? BoundContext::default_object() : arguments.context)),
        bound_(arguments.bound != nullptr ? *arguments.bound : BoundContext::of(arguments.context)),
        operation_(arguments.operation != nullptr ? &bound_.resolve(*arguments.operation)
                   : arguments.program != nullptr ? arguments.program
                                                  : &bound_.plan->step.operation.entry()) {}

  py::object perform() {
    read_options();
    if (arguments_.inputs.size() != contract().input_count) {
      fail(ErrorKind::Type, "it was given ", arguments_.inputs.size(), " inputs; expected ",
           contract().input_count);
    }
    if (!arguments_.tensors.empty()) {
      inputs_.assign(arguments_.tensors);
    } else if (!read_plain_inputs() && !find_tracker()) {
      adopt_inputs();
    }
    if (arguments_.for_fewer_axes != nullptr) [[unlikely]] {
      choose_by_rank();
    }
    if (!arguments_.attributes.empty() || !arguments_.plain_attributes.empty()) {
      read_attributes();
    }
    if (is_traced_) [[unlikely]] {
      return defer();
    }
    if (!annotated_.empty()) [[unlikely]] {
      check_labels(arguments_.label, contract(), request_, annotated_);
    }
    if (bound_.recording) [[unlikely]] {
      return record();
    }
    Dispatch dispatch(bound_.context.state(), *operation_, inputs_, request_);
    const bool fresh = arguments_.out == Py_None;
    py::object result = fresh ? allocate_outputs(dispatch) : read_outputs();
    bind(dispatch, fresh);
    if (annotated_.empty() || dispatch.device() != detail::no_device ||
        !run_unrounded(arguments_.label, bound_, *operation_, request_, inputs_, annotated_,
                       outputs_)) {
      run_as_given(dispatch, fresh);
    }
    if (!fresh && framework_) {
      framework_.attr("mark_written")(result);
    }
    if (fresh && !framework_) {
      result = with_scalars(std::move(result));
    }
    return outputs_.size() > 1 && arguments_.result_type != Py_None ? named(result) : result;
  }

  /// Throws the error again. If it is to be a BackendError, that gets the operands' device.
  [[noreturn, gnu::noinline]] void raise(const Error& error) const {
    const auto on_device = std::ranges::find(inputs_, DataLocation::CudaDevice, &Tensor::location);
    if (on_device == inputs_.end() ||
        (error.kind() != ErrorKind::NoKernel && error.kind() != ErrorKind::Backend)) {
      throw;
    }
    set_python_error(std::current_exception(), arguments_.label);
    const py::error_already_set raised;
    raised.value().attr("device") = on_device->device;
    throw py::error_already_set(raised);
  }

 private:
  const detail::Contract& contract() const { return *operation_->contract; }

  void read_options() {
    if (arguments_.operation == nullptr && arguments_.program == nullptr) {
      request_ = bound_.plan->request;
    } else {
      request_.will_run = !bound_.rehearsing;
      request_.choices = bound_.plan != nullptr ? &bound_.plan->choices : nullptr;
    }
    if (arguments_.copy != Py_None) {
      copy_inputs_ = parse_copy(arguments_.copy).value_or(false);
    }
    if (arguments_.errors != nullptr) {
      request_.on_failure = parse_errors(arguments_.errors);
    }
    if (arguments_.compute_dtype != Py_None) {
      request_.compute_dtype =
          static_cast<hf_dtype>(parse_compute_dtype(arguments_.label, arguments_.compute_dtype));
    }
  }

  [[gnu::noinline]] void read_attributes() {
    attributes_ = detail::resolve_attributes(contract(), arguments_.attributes);
    for (const auto& [name, value] : arguments_.plain_attributes) {
      const auto& declared = contract().attributes;
      const auto found = std::ranges::find_if(
          declared, [&](const hf_attribute& each) { return std::strcmp(each.name, name) == 0; });
      if (found == declared.end()) {
        fail(ErrorKind::Value, "its operation has no attribute ", name);
      }
      attributes_[found - declared.begin()] = value;
    }
    request_.attributes = attributes_;
  }

  void choose_by_rank() {
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      if (std::cmp_less(inputs_[index].rank(), contract().views[index].least_rank())) {
        short_inputs_ |= 1U << index;
      }
    }
    operation_ = short_inputs_ != 0 ? &bound_.resolve(*arguments_.for_fewer_axes) : operation_;
  }

  /// Whether PyTorch or JAX takes the call with the operands as they are; see _arrays/tracking.py.
  [[gnu::noinline]] bool find_tracker() {
    if (arguments_.for_fewer_axes != nullptr || arguments_.program != nullptr) {
      return false;
    }
    // Never destroyed, since the interpreter may be gone before static destructors run.
    static PyObject* tracker_of = nullptr;
    if (tracker_of == nullptr) {
      tracker_of = from_package("_arrays.tracking", "tracker_of").release().ptr();
    }
    py::object tracker = py::handle(tracker_of)(given_inputs());
    if (tracker.is_none()) {
      return false;
    }
    framework_ = std::move(tracker);
    owners_.clear();
    is_traced_ = true;
    return true;
  }

  py::tuple given_inputs() const {
    py::tuple inputs(arguments_.inputs.size());
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      inputs[index] = py::handle(arguments_.inputs[index]);
    }
    return inputs;
  }

  /// Hands the call to the operands' framework, with a Request of _arrays/tracking.py.
  [[gnu::noinline]] py::object defer() {
    const std::size_t count = arguments_.inputs.size();
    // Unless a tracker takes them as they are, all the inputs have been made views.
    py::tuple inputs = given_inputs();
    py::tuple names(count);
    py::tuple ranks(count);
    for (std::size_t index = 0; index < count; ++index) {
      if (owners_.size() >= count) {
        inputs[index] = owners_[owners_.size() - count + index];
      }
      names[index] = detail::view_name(contract(), request_.declaration, index);
      ranks[index] = contract().views[index].rank;
    }
    py::tuple attributes(request_.attributes.size());
    for (std::size_t index = 0; index < attributes.size(); ++index) {
      const hf_attribute& declared = contract().attributes[index];
      const hf_value& value = request_.attributes[index];
      attributes[index] = py::make_tuple(
          declared.name, declared.type == HF_INTEGER ? py::object(py::int_(value.integer))
                         : declared.type == HF_REAL
                             ? py::object(py::float_(value.real))
                             : py::object(to_tuple(std::span(value.items, value.item_count))));
    }
    const hf_dtype precision = request_.compute_dtype;
    const py::tuple request = py::make_tuple(
        arguments_.label, contract().id.canonical(), attributes,
        precision == HF_NO_DTYPE ? py::object(py::none()) : py::str(name_of(DType{precision})),
        request_.on_failure != OnFailure::Throw, arguments_.out != Py_None,
        arguments_.operation == nullptr, names, ranks);
    const py::tuple results =
        framework_.attr("add_call")(inputs, request, py::handle(arguments_.context));
    return results.size() == 1                 ? py::object(results[0])
           : arguments_.result_type != Py_None ? named(results)
                                               : py::object(results);
  }

  [[gnu::noinline]] py::object record() {
    if (arguments_.out != Py_None) {
      read_outputs();
    }
    CallOptions options{{}, DType{request_.compute_dtype}, request_.on_failure};
    for (std::size_t index = 0; index < attributes_.size(); ++index) {
      options.attributes.push_back(
          detail::to_attribute(contract().attributes[index], attributes_[index]));
    }
    RecordedStep recorded{{bound_.context, Operation(*operation_), inputs_, outputs_, options},
                          arguments_.label,
                          given_inputs(),
                          py::reinterpret_borrow<py::object>(arguments_.result_type)};
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      // With more axes, such an input would have chosen the other operation.
      recorded.step.declaration.inputs[index].batched &= (short_inputs_ >> index & 1U) == 0;
    }
    return py::handle(arguments_.context).attr("_record_step")(std::move(recorded));
  }

  void bind(Dispatch& dispatch, bool fresh) {
    try {
      dispatch.bind(outputs_, fresh);
    } catch (const Error& error) {
      // A plug-in may offer narrower arithmetic, so this is a mistake only once none has.
      const hf_dtype asked = request_.compute_dtype;
      if (error.kind() != ErrorKind::NoKernel || asked == HF_NO_DTYPE) {
        throw;
      }
      const hf_dtype least = sdk::compute_dtype(dispatch.principal());
      if (!detail::holds(sdk::real_dtype(asked), sdk::real_dtype(least))) {
        fail(ErrorKind::Value, "compute_dtype is ", name_of(DType{asked}), ", narrower than the ",
             name_of(DType{least}), " that these operands compute in; expected that or wider");
      }
      throw;
    }
  }

  void run_as_given(Dispatch& dispatch, bool fresh) {
    stop_if_rehearsing(bound_, dispatch);
    // A failure halfway through must not leave the caller's `out` half written.
    const bool protects_out =
        !fresh && contract().can_fail && request_.on_failure == OnFailure::Throw;
    if (copy_inputs_ || protects_out) {
      run_on_copies(protects_out);
    } else {
      run(dispatch);
    }
  }

  /// The common case, with no Python code: ordinary ndarrays or tensors, perhaps beside Python
  /// numbers, or views that a function has borrowed and checked already.
  bool read_plain_inputs() {
    hf_dtype common = HF_NO_DTYPE;
    bool has_number = false;
    std::size_t views = 0;
    std::size_t arrays = 0;
    std::size_t tensors = 0;
    for (PyObject* object : arguments_.inputs) {
      Tensor& tensor = inputs_.append();
      if (const bool array = read_plain_array(object, tensor);
          array || read_plain_tensor(object, tensor)) {
        ++(array ? arrays : tensors);
        common =
            sdk::common_dtype(static_cast<hf_dtype>(tensor.dtype),
                              common == HF_NO_DTYPE ? static_cast<hf_dtype>(tensor.dtype) : common);
      } else if (is_python_number(object)) {
        has_number = true;
      } else if (py::isinstance<View>(object)) {
        tensor = adopt_input(inputs_.size() - 1, object);
        ++views;
      } else {
        return false;
      }
    }
    if (tensors > 0) {
      if (arrays + views > 0) {
        return false;
      }
      framework_ = framework_of_plain_tensors();
    }
    if (views > 0 && views < inputs_.size() && (framework_ || has_number)) {
      return false;
    }
    for (std::size_t index = 0; has_number && index < inputs_.size(); ++index) {
      if (inputs_[index].dtype == DType::None && !read_number(index, common)) {
        return false;
      }
    }
    return true;
  }

  bool read_number(std::size_t index, hf_dtype beside) {
    bool is_complex = PyComplex_CheckExact(arguments_.inputs[index]);
    if (request_.declaration != nullptr) {
      beside = static_cast<hf_dtype>(request_.declaration->inputs[index].dtype);
      is_complex = is_complex || sdk::is_complex_dtype(beside);
    }
    // Without arrays, and beside halves, a number needs more than a dtype; see _arrays/literals.py.
    const hf_dtype dtype = number_dtype(beside, is_complex);
    if (!sdk::is_floating_dtype(beside) || sdk::real_dtype(dtype) != sdk::real_dtype(beside)) {
      return false;
    }
    const Py_complex value = PyComplex_AsCComplex(arguments_.inputs[index]);
    if (PyErr_Occurred() != nullptr) {
      PyErr_Clear();
      return false;
    }
    // A complex number is laid out with its real part first, so one store serves both kinds.
    Number& number = numbers_[index];
    if (sdk::real_dtype(beside) == HF_FLOAT32) {
      number.single = {static_cast<float>(value.real), static_cast<float>(value.imag)};
    } else {
      number.precise = {value.real, value.imag};
    }
    inputs_[index].data = &number;
    inputs_[index].dtype = DType{dtype};
    return true;
  }

  [[gnu::noinline]] void adopt_inputs() {
    py::dict operands;
    for (std::size_t index = 0; index < arguments_.inputs.size(); ++index) {
      const std::string& name = detail::view_name(contract(), request_.declaration, index);
      operands[name.c_str()] = py::handle(arguments_.inputs[index]);
    }
    inputs_.clear();
    annotated_.clear();
    const py::list views = from_package("_arrays.operands", "borrow")(
        arguments_.label, operands, py::handle(arguments_.copy), py::handle(arguments_.context));
    for (const py::handle view : views) {
      inputs_.push_back(adopt_input(inputs_.size(), view));
    }
  }

  const Tensor& adopt_input(std::size_t index, py::handle view) {
    const View& native = keep(view);
    request_.added_axes |= native.added_axes;
    if (!native.framework.is_none() && !is_traced_) {
      framework_ = native.framework;
      is_traced_ = native.is_traced;
    }
    if (!native.unrounded.is_none() || !native.labels.is_none()) {
      annotated_.push_back({index, &native});
    }
    return native.tensor;
  }

  py::object allocate_outputs(const Dispatch& dispatch) {
    const std::size_t count = contract().output_count();
    if (count == 1) {
      const Tensor* model =
          dispatch.outputs()[0].shape.size() > 1 ? model_for_layout(dispatch) : nullptr;
      return model != nullptr ? allocate_like(*model, dispatch) : allocate_output(dispatch, 0);
    }
    py::tuple results(count);
    for (std::size_t index = 0; index < count; ++index) {
      PyTuple_SET_ITEM(results.ptr(), index, allocate_output(dispatch, index).release().ptr());
    }
    return results;
  }

  /// As in NumPy, the result of an elementwise call or a reduction follows its operands' order in
  /// memory, so that one pass serves all. This gives such an operand, unless rows are the better
  /// order.
  const Tensor* model_for_layout(const Dispatch& dispatch) const {
    const Shape& shape = dispatch.outputs()[0].shape;
    const Tensor* model = nullptr;
    for (const Tensor& input : inputs_) {
      if (input.rank() >= shape.size() &&
          std::equal(shape.begin(), shape.end(), input.shape.begin())) {
        if (is_in_row_order(input, shape.size())) {
          return nullptr;
        }
        model = model == nullptr ? &input : model;
      }
    }
    const auto is_plain = [](const auto& operand) {
      return operand.kind == HF_ARRAY ||
             operand.kind == (operand.access == HF_READ ? HF_VECTOR : HF_SCALAR);
    };
    return std::ranges::all_of(contract().operands, is_plain) && arguments_.program == nullptr &&
                   !contract().implied && !bound_.rehearsing &&
                   dispatch.device_for_outputs() == detail::no_device
               ? model
               : nullptr;
  }

  [[gnu::noinline]] py::object allocate_like(const Tensor& model, const Dispatch& dispatch) {
    std::vector<Index> order(dispatch.outputs()[0].shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](Index axis) { return std::pair(-std::abs(model.strides[axis]), axis); });
    const py::object packed = allocate_output(dispatch, 0, order);
    Tensor& tensor = outputs_[0];
    const Shape strides = tensor.strides;
    py::tuple places(order.size());
    for (std::size_t place = 0; place < order.size(); ++place) {
      tensor.strides[order[place]] = strides[place];
      places[order[place]] = place;
    }
    tensor.shape = dispatch.outputs()[0].shape;
    // Autograd would not let a tensor that it knows for a view be changed in place.
    return py::hasattr(packed, "permute") ? packed.attr("permute")(places).attr("detach")()
                                          : packed.attr("transpose")(places);
  }

  /// With an `order`, the array has the output's axes in that order.
  py::object allocate_output(const Dispatch& dispatch, std::size_t index,
                             std::span<const Index> order = {}) {
    Tensor& tensor = outputs_.append();
    tensor.dtype = dispatch.outputs()[index].dtype;
    tensor.shape = dispatch.outputs()[index].shape;
    std::ranges::transform(order, tensor.shape.begin(),
                           [&](Index axis) { return dispatch.outputs()[index].shape[axis]; });
    if (tensor.dtype == DType::None ||
        std::ranges::any_of(tensor.shape, [](Index extent) { return extent < 0; })) {
      fail(ErrorKind::Type, "its contract leaves the outputs to the caller, so they must be given");
    }
    if (contract().reads_outputs && !bound_.rehearsing) {
      fail(ErrorKind::Type, "it reads its outputs before it updates them, so out must be given");
    }
    if (!framework_ && !bound_.rehearsing) {
      return allocate_array(tensor);
    }
    tensor.strides = row_major_strides(tensor.shape);
    detail::check_tensor(tensor, "the result", false);
    const int device = dispatch.device_for_outputs();
    if (bound_.rehearsing) {
      tensor = device == detail::no_device ? tensor : tensor.on_device(device);
      return py::none();
    }
    if (device == detail::no_device) {
      if (py::object plain = allocate_plain_tensor(framework_, tensor)) {
        return plain;
      }
    }
    py::object result = framework_.attr("empty")(
        to_tuple(tensor.shape), name_of(tensor.dtype),
        device == detail::no_device ? py::object(py::none()) : py::int_(device),
        py::handle(arguments_.context));
    adopt_output(result, "the result", tensor);
    return result;
  }

  py::object read_outputs() {
    auto out = py::reinterpret_borrow<py::object>(arguments_.out);
    const std::size_t count = contract().output_count();
    const bool is_tuple = PyTuple_Check(out.ptr());
    if (is_tuple ? py::len(out) != count : count != 1) {
      fail(is_tuple ? ErrorKind::Value : ErrorKind::Type, "out is a ", Py_TYPE(out.ptr())->tp_name,
           is_tuple ? concat(" of ", py::len(out)) : "", "; expected ",
           count == 1 ? "one array" : concat("a tuple of ", count, " arrays"));
    }
    for (std::size_t index = 0; index < count; ++index) {
      const py::handle object = is_tuple ? PyTuple_GET_ITEM(out.ptr(), index) : out.ptr();
      const std::string& name =
          detail::view_name(contract(), request_.declaration, contract().input_count + index);
      Tensor& tensor = outputs_.append();
      if (py::isinstance<View>(object)) {
        tensor = keep(object).tensor;
        continue;
      }
      if (inputs_.empty() && index == 0) {
        const py::object framework = from_package("_arrays.frameworks", "framework_of")(object);
        framework_ = framework.is_none() ? py::object() : framework;
      }
      if (framework_ || !read_plain_array(object.ptr(), tensor)) {
        adopt_output(object, name, tensor);
      }
      if (!is_packed(tensor)) {
        fail(ErrorKind::Value, name,
             " is not C-contiguous; expected packed rows, as numpy.empty gives");
      }
    }
    return count == 1 && is_tuple ? out[py::int_(0)] : out;
  }

  /// What a named tuple's own constructor does, without its Python frame.
  py::object named(const py::object& results) const {
    PyObject* tuple = PyTuple_Type.tp_new(reinterpret_cast<PyTypeObject*>(arguments_.result_type),
                                          py::make_tuple(results).ptr(), nullptr);
    if (tuple == nullptr) {
      throw py::error_already_set();
    }
    return py::reinterpret_steal<py::object>(tuple);
  }

  void adopt_output(py::handle object, const std::string& name, Tensor& tensor) {
    const py::object framework = framework_ ? framework_ : py::none();
    tensor = keep(from_package("_arrays.operands", "borrow_output")(
                      arguments_.label, name, object, framework, py::handle(arguments_.context)))
                 .tensor;
  }

  [[gnu::noinline]] void run_on_copies(bool protects_out) {
    const Context& context = bound_.context;
    std::vector<Tensor> inputs(inputs_.begin(), inputs_.end());
    std::vector<Tensor> outputs(outputs_.begin(), outputs_.end());
    for (Tensor& input : copy_inputs_ ? std::span(inputs) : std::span<Tensor>()) {
      View copy = packed_copy(context, input, input.dtype);
      input = copy.tensor;
      owners_.push_back(std::move(copy.owner));
    }
    for (std::size_t index = 0; protects_out && index < outputs.size(); ++index) {
      owners_.push_back(reallocate(context, outputs[index]));
      if (contract().reads_outputs) {
        convert(context, outputs_[index], outputs[index]);
      }
    }
    Dispatch dispatch(context.state(), *operation_, inputs, request_);
    dispatch.bind(outputs, true);
    run(dispatch);
    for (std::size_t index = 0; protects_out && index < outputs.size(); ++index) {
      convert(context, outputs[index], outputs_[index]);
    }
  }

  py::object with_scalars(py::object result) const {
    if (outputs_.size() == 1) {
      return outputs_[0].rank() == 0 ? unwrap_scalar(std::move(result)) : result;
    }
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      if (outputs_[index].rank() == 0) {
        py::object scalar = unwrap_scalar(
            py::reinterpret_borrow<py::object>(PyTuple_GET_ITEM(result.ptr(), index)));
        Py_DECREF(PyTuple_GET_ITEM(result.ptr(), index));
        PyTuple_SET_ITEM(result.ptr(), index, scalar.release().ptr());
      }
    }
    return result;
  }

  const View& keep(py::handle view) {
    owners_.push_back(py::reinterpret_borrow<py::object>(view));
    return view.cast<const View&>();
  }

  union Number {
    std::array<float, 2> single;
    std::array<double, 2> precise;
  };

  const Arguments& arguments_;
  py::object context_;
  BoundContext& bound_;
  const detail::OperationEntry* operation_;
  detail::Request request_;
  bool copy_inputs_ = false;
  bool is_traced_ = false;
  /// Null for NumPy.
  py::object framework_;
  std::vector<py::object> owners_;
  std::vector<AnnotatedInput> annotated_;
  /// A bit for each input that had too few axes for the function's usual operation.
  unsigned short_inputs_ = 0;
  detail::AttributeValues attributes_;
  std::array<Number, max_views> numbers_;
  TensorList inputs_;
  TensorList outputs_;
};

}  // namespace

bool is_array(PyObject* object) {
  static PyObject* const method = PyUnicode_InternFromString("__dlpack__");
  return Py_TYPE(object) == ndarray_type() ||
         PyObject_HasAttr(reinterpret_cast<PyObject*>(Py_TYPE(object)), method) != 0;
}

void stop_if_rehearsing(const BoundContext& bound, Dispatch& dispatch) {
  if (bound.rehearsing) [[unlikely]] {
    py::set_error(from_package("_errors", "Explained"),
                  py::make_tuple(to_dict(dispatch.explain())));
    throw py::error_already_set();
  }
}

PyObject* call(const Arguments& arguments) {
  return or_python_error(arguments.label, [&] {
    try {
      PythonCall call(arguments);
      try {
        return call.perform().release().ptr();
      } catch (const Error& error) {
        call.raise(error);
      }
    } catch (const Error& error) {
      // A function whose operation is missing lacks a plug-in; it was not given a wrong key.
      if (error.kind() == ErrorKind::UnknownOperation) {
        throw Error(ErrorKind::NoKernel, error.what());
      }
      throw;
    }
  });
}

void bind_calls(py::module_& module) {
  const py::object function_type = make_function_type();
  module.attr("Function") = function_type;
  // This changes what a look-up by name finds, and leaves the type's slots as they are.
  module.def("show_function_methods", [type = function_type.ptr()](const py::dict& methods) {
    py::handle(reinterpret_cast<PyTypeObject*>(type)->tp_dict).attr("update")(methods);
    PyType_Modified(reinterpret_cast<PyTypeObject*>(type));
  });
  // An empty `operation` stands for the call that the context's plan has fixed.
  module.def(
      "call", [](const std::string& label, const std::string& operation, const py::tuple& inputs,
                 const py::dict& attributes, const py::dict& common, py::handle result_type) {
        const auto parsed = labelled(label, [&] { return parse_attributes(attributes.ptr()); });
        Arguments arguments{
            .label = label.c_str(),
            .operation = operation.empty() ? nullptr : &OperationName::intern(operation),
            .inputs = {PySequence_Fast_ITEMS(inputs.ptr()), inputs.size()},
            .attributes = parsed,
            .result_type = result_type.ptr()};
        for (const auto& [name, value] : common) {
          const auto member = common_keyword(name);
          if (member == nullptr) {
            fail(ErrorKind::Type, label, ": it takes no ", name.cast<std::string>());
          }
          arguments.*member = value.ptr();
        }
        if (operation.empty() && BoundContext::of(arguments.context).plan == nullptr) {
          fail(ErrorKind::Value, label, ": expected an operation, or the context of a plan");
        }
        PyObject* result = call(arguments);
        if (result == nullptr) {
          throw py::error_already_set();
        }
        return py::reinterpret_steal<py::object>(result);
      });
}

}  // namespace hyperfold::python
