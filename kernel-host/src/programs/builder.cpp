#include <hyperfold/program.hpp>
#include <hyperfold/sdk/program_encoding.hpp>

#include "dispatch/dispatch.hpp"
#include "message.hpp"
#include "programs/calls.hpp"

namespace hyperfold {
namespace {

using sdk::program::Action;
using sdk::program::Storage;
using Value = ProgramBuilder::Value;
using Values = ProgramBuilder::Values;

/// Whether every backend converts directly between the two.
bool converts_directly(hf_dtype source, hf_dtype target) {
  const auto is_plain_real = [](hf_dtype dtype) {
    return dtype == HF_FLOAT32 || dtype == HF_FLOAT64;
  };
  return source == target || is_plain_real(source) || is_plain_real(target) ||
         (sdk::is_floating_dtype(source) && sdk::is_floating_dtype(target));
}

std::string form_of(const Value& value) {
  return detail::concat(detail::dtype_name(value.dtype), " of shape ",
                        detail::tuple_text(value.shape));
}

}  // namespace

ProgramBuilder::ProgramBuilder(Context context, std::string name)
    : context_(std::move(context)), program_{std::move(name)} {}

Value ProgramBuilder::add_buffer(sdk::program::Buffer buffer, const std::vector<Index>& shape) {
  buffer.size = sdk::program::size_of(shape);
  if (buffer.size < 0 || buffer.dtype == HF_NO_DTYPE || buffer.dtype >= dtype_count) {
    detail::fail(ErrorKind::Value, "a value is ", detail::dtype_name(buffer.dtype), " of shape ",
                 detail::tuple_text(shape), "; expected a dtype, and from 0 to ",
                 sdk::program::most_elements, " elements in each item");
  }
  const Shape strides = row_major_strides(Shape(shape));
  Value value{
      std::ssize(program_.buffers), buffer.dtype, 0, shape, {strides.begin(), strides.end()}};
  program_.buffers.push_back(std::move(buffer));
  return value;
}

const sdk::program::Buffer& ProgramBuilder::buffer_of(const Value& value) const {
  if (value.buffer < 0 || value.buffer >= std::ssize(program_.buffers) ||
      value.shape.size() != value.strides.size() || value.size() < 0 ||
      std::ranges::count(open_, program_.buffers[value.buffer].block) == 0) {
    detail::fail(ErrorKind::Value,
                 "a value is malformed, or is used outside the loop that made it; return it from "
                 "the loop instead");
  }
  return program_.buffers[value.buffer];
}

bool ProgramBuilder::is_whole(const Value& value) const {
  const sdk::program::Buffer& buffer = buffer_of(value);
  const Shape packed = row_major_strides(Shape(value.shape));
  for (Index axis = 0; axis < value.rank(); ++axis) {
    if (value.shape[axis] > 1 && value.strides[axis] != packed[axis]) {
      return false;
    }
  }
  return value.dtype == buffer.dtype && value.size() == buffer.size && !value.conjugated;
}

/// A step with more axes than a view can have becomes one for each position along the first.
void ProgramBuilder::add_step(sdk::program::Step step) {
  if (std::ranges::any_of(step.windows,
                          [](const Value& each) { return each.rank() > HF_MAX_CORE_RANK; })) {
    for (Index position = 0; position < step.windows[0].shape[0]; ++position) {
      sdk::program::Step part = step;
      for (Value& window : part.windows) {
        window = window[position];
      }
      add_step(std::move(part));
    }
    return;
  }
  // Broadcasting can give a window more elements than a buffer may have, so halve its stack.
  if (std::ranges::any_of(step.windows, [](const Value& each) { return each.size() < 0; })) {
    const Index length = step.windows[0].shape[0];
    for (const auto& [first, end] : {std::pair(Index{0}, length / 2), {length / 2, length}}) {
      sdk::program::Step part = step;
      for (Value& window : part.windows) {
        window.offset += first * window.strides[0];
        window.shape[0] = end - first;
        window = length == 1 && end == 1 ? window[0] : window;
      }
      if (end > first) {
        add_step(std::move(part));
      }
    }
    return;
  }
  if (++step_count_ > sdk::program::most_steps) {
    detail::fail(ErrorKind::Value, "the program has more than ", sdk::program::most_steps,
                 " steps; write its long loops with scan or while_loop");
  }
  for (Value& window : step.windows) {
    window.offset = window.size() == 0 ? 0 : window.offset;
  }
  step.place = place_;
  program_.blocks[open_.back()].steps.push_back(std::move(step));
}

Value ProgramBuilder::input(std::string name, DType dtype, const std::vector<Index>& shape) {
  Value value = add_buffer({Storage::Operand, static_cast<hf_dtype>(dtype)}, shape);
  program_.operands.push_back({std::move(name), value.buffer, shape});
  ++program_.input_count;
  return value;
}

Value ProgramBuilder::constant(const Tensor& values) {
  detail::check_tensor(values, "a constant", true);
  const std::vector<Index> shape(values.shape.begin(), values.shape.end());
  sdk::program::Buffer buffer{Storage::Constant, static_cast<hf_dtype>(values.dtype)};
  buffer.data.resize(
      (std::max<Index>(sdk::program::size_of(shape), 0) * size_of(values.dtype) + 7) / 8);
  if (!buffer.data.empty()) {
    context_.convert(values, Tensor(buffer.data.data(), values.dtype, values.shape));
  }
  return add_buffer(std::move(buffer), shape);
}

Value ProgramBuilder::constant(double value, DType dtype) {
  std::array<double, 2> converted{};
  const Tensor target(converted.data(), dtype, {});
  context_.convert(Tensor(&value, {}), target);
  return constant(target);
}

Value ProgramBuilder::empty(DType dtype, const std::vector<Index>& shape) {
  return add_buffer({Storage::Temporary, static_cast<hf_dtype>(dtype), 0, open_.back()}, shape);
}

void ProgramBuilder::copy(const Value& source, const Value& target) {
  buffer_of(source);
  buffer_of(target);
  if (source.shape != target.shape ||
      (sdk::is_complex_dtype(source.dtype) && !sdk::is_complex_dtype(target.dtype))) {
    detail::fail(ErrorKind::Value, "a value that is ", form_of(source),
                 " cannot be copied to one that is ", form_of(target));
  }
  add_step(
      {Action::Copy,
       0,
       {converts_directly(source.dtype, target.dtype) ? source : converted(source, DType::Float64),
        target},
       1});
}

Value ProgramBuilder::converted(const Value& value, DType dtype) {
  Value result = empty(dtype, value.shape);
  copy(value, result);
  return result;
}

Values ProgramBuilder::copies(const Values& values) {
  Values made;
  for (const Value& value : values) {
    made.push_back(converted(value, DType{value.dtype}));
  }
  return made;
}

Values ProgramBuilder::call(const OperationId& id, const Values& inputs,
                            const std::vector<Attribute>& attributes) {
  const detail::Contract& contract = *context_.operation(id).entry().contract;
  const detail::AttributeValues values = detail::resolve_attributes(contract, attributes);
  std::vector<Tensor> given;
  for (const Value& value : inputs) {
    buffer_of(value);
    given.push_back(detail::stand_in_for(value));
  }
  detail::CallShape shape(contract, given, values.data(), false, nullptr);

  Values outputs;
  std::vector<Tensor> results;
  for (std::size_t index = 0; index < contract.output_count(); ++index) {
    Shape extents;
    shape.output_shape(index, extents);
    if (shape.output_dtype(index) == HF_NO_DTYPE || std::ranges::count(extents, -1) > 0 ||
        contract.reads_outputs) {
      detail::fail(ErrorKind::Type,
                   "its contract leaves the outputs to the caller, so a program cannot call it");
    }
    outputs.push_back(empty(DType{shape.output_dtype(index)}, {extents.begin(), extents.end()}));
    results.push_back(detail::stand_in_for(outputs.back()));
  }
  shape.bind_outputs(results);

  const auto known = std::ranges::find(program_.operations, contract.id.canonical());
  sdk::program::Step step{Action::Call, known - program_.operations.begin(), inputs,
                          std::ssize(inputs)};
  if (known == program_.operations.end()) {
    program_.operations.push_back(contract.id.canonical());
  }
  step.windows.insert(step.windows.end(), outputs.begin(), outputs.end());
  // Spell out broadcasting and optional axes, so that kernels for programs need know neither.
  for (std::size_t index = 0; index < step.windows.size(); ++index) {
    Value& window = step.windows[index];
    const hf_view& core = shape.views()[index];
    window.shape.assign(shape.batch_shape().begin(), shape.batch_shape().end());
    window.strides.clear();
    for (std::size_t axis = 0; axis < window.shape.size(); ++axis) {
      window.strides.push_back(shape.batch_stride(index, axis));
    }
    window.shape.insert(window.shape.end(), core.extents, core.extents + core.rank);
    window.strides.insert(window.strides.end(), core.strides, core.strides + core.rank);
  }
  for (const hf_value& value : values) {
    step.attributes.push_back(
        {value.integer, value.real, {value.items, value.items + value.item_count}});
  }
  add_step(std::move(step));
  return outputs;
}

Index ProgramBuilder::own_buffer(const Value& value, const std::vector<Index>& taken) {
  const sdk::program::Buffer& buffer = buffer_of(value);
  const bool is_free = is_whole(value) && buffer.storage == Storage::Temporary &&
                       buffer.block == open_.back() && std::ranges::count(taken, value.buffer) == 0;
  return is_free ? value.buffer : converted(value, DType{value.dtype}).buffer;
}

void ProgramBuilder::add_loop(sdk::program::Block block, const Values& state,
                              const std::function<Values()>& body) {
  const Index index = std::ssize(program_.blocks);
  const std::string place = place_;
  program_.blocks.push_back(std::move(block));
  open_.push_back(index);
  try {
    const Values next = body();
    place_ = place;
    if (next.size() != state.size()) {
      detail::fail(ErrorKind::Value, "the loop carries ", state.size(),
                   " values, but its step returns ", next.size());
    }
    std::vector<Index> taken;
    for (std::size_t each = 0; each < state.size(); ++each) {
      if (next[each].dtype != state[each].dtype || next[each].shape != state[each].shape) {
        detail::fail(ErrorKind::Value, "the loop carries a value that is ", form_of(state[each]),
                     ", but its step returns one that is ", form_of(next[each]));
      }
      taken.push_back(own_buffer(next[each], taken));
      program_.blocks[index].carries.push_back({state[each].buffer, taken.back()});
    }
  } catch (...) {
    open_.pop_back();  // No step runs the abandoned block, so recording can go on.
    throw;
  }
  open_.pop_back();
  add_step({Action::Loop, index});
}

ProgramBuilder::Scanned ProgramBuilder::scan(
    const Values& carry, const Values& xs,
    const std::function<Scanned(const Values&, const Values&)>& step, bool reversed) {
  Values packed;
  for (const Value& x : xs) {
    if (x.shape.empty() || x.shape[0] != xs[0].shape[0]) {
      detail::fail(ErrorKind::Value, "an array to scan is ", form_of(x),
                   "; expected a first axis, of the same length in each");
    }
    packed.push_back(is_whole(x) ? x : converted(x, DType{x.dtype}));
  }
  if (xs.empty()) {
    detail::fail(ErrorKind::Value, "there is nothing to scan; expected at least one array");
  }
  const Index passes = xs[0].shape[0];
  const Index outer = open_.back();
  const auto row_of = [&](const Value& whole) {
    return add_buffer({Storage::Row, whole.dtype, 0, open_.back(), whole.buffer},
                      {whole.shape.begin() + 1, whole.shape.end()});
  };
  Scanned result{copies(carry), {}};
  add_loop({.passes = passes, .reversed = reversed}, result.carry, [&] {
    Values rows;
    std::ranges::transform(packed, std::back_inserter(rows), row_of);
    Scanned stepped = step(result.carry, rows);
    for (const Value& output : stepped.outputs) {
      std::vector<Index> shape = output.shape;
      shape.insert(shape.begin(), passes);
      result.outputs.push_back(add_buffer({Storage::Temporary, output.dtype, 0, outer}, shape));
      copy(output, row_of(result.outputs.back()));
    }
    return std::move(stepped.carry);
  });
  return result;
}

Values ProgramBuilder::while_loop(const Values& state,
                                  const std::function<Value(const Values&)>& condition,
                                  const std::function<Values(const Values&)>& body,
                                  Index max_steps) {
  if (max_steps < 0 || max_steps > sdk::program::most_elements) {
    detail::fail(ErrorKind::Value, "max_steps is ", max_steps, "; expected 0 to ",
                 sdk::program::most_elements);
  }
  const auto with_condition = [&](Values values) {
    const std::string place = place_;
    const Value verdict = condition(values);
    place_ = place;
    if (verdict.dtype != HF_BOOL || verdict.rank() != 0) {
      detail::fail(ErrorKind::Type, "the loop's condition is ", form_of(verdict),
                   "; expected one bool");
    }
    values.insert(values.begin(), verdict);
    return values;
  };
  const Values carried = copies(with_condition(state));
  Values result(carried.begin() + 1, carried.end());
  add_loop({.passes = max_steps, .conditional = true}, carried,
           [&] { return with_condition(body(result)); });
  return result;
}

Program ProgramBuilder::build(const Values& outputs) && {
  if (outputs.empty() || open_.size() > 1) {
    detail::fail(ErrorKind::Value, "a program needs at least one result, and no unfinished loop");
  }
  for (const Value& output : outputs) {
    const Index buffer = own_buffer(output, {});
    program_.buffers[buffer].storage = Storage::Operand;
    const Index position = std::ssize(program_.operands) - program_.input_count;
    program_.operands.push_back(
        {outputs.size() == 1 ? "out" : detail::concat("out[", position, "]"), buffer,
         output.shape});
  }
  return {context_, sdk::program::encode(program_)};
}

}  // namespace hyperfold
