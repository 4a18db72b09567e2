// How a typed function becomes a call. It knows a contract only by a Signature.
#pragma once

#include <array>
#include <hyperfold/context.hpp>
#include <hyperfold/linalg/arrays.hpp>
#include <tuple>

namespace hyperfold {

/// The last argument of every typed function.
struct FunctionOptions {
  /// Null means default_context().
  const Context* context = nullptr;
  OnFailure on_failure = OnFailure::Throw;
  DType compute_dtype = DType::None;
};

template <class... Outputs>
struct Into {
  std::tuple<Outputs&...> outputs;
};

/// The caller's own arrays for a function's results, as in `solve(a, b, into(x))`. Use it within
/// the expression that makes it.
template <class... Outputs>
  requires(ArrayOperand<std::remove_cvref_t<Outputs>> && ...)
Into<std::remove_reference_t<Outputs>...> into(Outputs&&... outputs) {
  return {std::tie(outputs...)};
}

/// What `lu_factor` returns: the factors, the pivots and the number of swaps. See HF_LU.
template <class T>
using LUFactors = std::tuple<NdArray<T>, NdArray<Index>, NdArray<Index>>;

namespace detail {

/// Where an input may be a vector: never, if it has no stack, or always.
enum class AsVector : std::uint8_t { Never, Alone, Always };

template <std::size_t Length, std::size_t Inputs, std::size_t Outputs>
struct Signature {
  std::array<char, Length> id;
  std::array<AsVector, Inputs> inputs;
  /// One of the HF_RULE_* for each.
  std::array<std::uint32_t, Outputs> outputs;
  bool widens_halves;
};

template <std::size_t Length, std::size_t Outputs, class... Inputs>
consteval auto signature(const char (&id)[Length], const std::uint32_t (&outputs)[Outputs],
                         bool widens_halves, Inputs... inputs) {
  return Signature<Length, sizeof...(Inputs), Outputs>{
      std::to_array(id), {inputs...}, std::to_array(outputs), widens_halves};
}

template <hf_dtype Code>
using TypeOf =
    std::tuple_element_t<Code, std::tuple<void, Float16, BFloat16, float, double, Complex32,
                                          Complex64, Complex128, std::int32_t, std::int64_t, bool>>;

template <class A>
decltype(auto) in_memory(const A& operand) {
  if constexpr (requires { Viewer<A>::evaluated(operand); }) {
    return Viewer<A>::evaluated(operand);
  } else {
    return (operand);
  }
}

template <class A>
auto view_of(A& operand) {
  return Viewer<std::remove_const_t<A>>::view(operand);
}

template <class T>
std::remove_const_t<T> element_of(const Shaped<T>&);

/// The common dtype of the floating-point arrays, or else of double precision. A complex number
/// makes it complex.
template <class... A>
consteval hf_dtype common_dtype_of() {
  hf_dtype common = HF_NO_DTYPE;
  [[maybe_unused]] const auto add = [&]<class B>(std::type_identity<B>) {
    if constexpr (!NumberOperand<B>) {
      constexpr hf_dtype own =
          sdk::dtype_of<decltype(element_of(view_of(std::declval<const B&>())))>;
      if (sdk::is_floating_dtype(own)) {
        common = sdk::common_dtype(own, common == HF_NO_DTYPE ? own : common);
      }
    }
  };
  (add(std::type_identity<A>{}), ...);
  common = common == HF_NO_DTYPE ? hf_dtype{HF_FLOAT64} : common;
  return ((NumberOperand<A> && !std::is_arithmetic_v<A>) || ...) ? sdk::complex_dtype(common)
                                                                 : common;
}

/// A number in the precision of a call's common dtype. Anything else is passed through.
template <hf_dtype Common, class A>
decltype(auto) in_precision(const A& operand) {
  using Part = TypeOf<sdk::real_dtype(sdk::compute_dtype(Common))>;
  if constexpr (!NumberOperand<A> || std::same_as<A, bool>) {
    return (operand);
  } else if constexpr (std::is_arithmetic_v<A>) {
    return static_cast<Part>(operand);
  } else {
    static_assert(Common == sdk::compute_dtype(Common), "beside halves a number must be real");
    return std::complex<Part>(operand);
  }
}

inline void drop_axis(Tensor& tensor, std::size_t axis) {
  for (Shape* each : {&tensor.shape, &tensor.strides}) {
    std::shift_left(each->begin() + axis, each->end(), 1);
    each->pop_back();
  }
}

template <class A>
Tensor input_tensor(const A& operand, AsVector as_vector) {
  if constexpr (NumberOperand<A>) {
    Tensor number(&operand, {});
    number.weak = std::is_floating_point_v<A>;
    return number;
  } else {
    auto view = view_of(operand);
    const bool is_one_column = view.spare_axis == 1 && view.rank() == 2;
    if (as_vector == AsVector::Always ? view.spare_axis >= 0
                                      : as_vector == AsVector::Alone && is_one_column) {
      drop_axis(view, view.spare_axis);
    }
    return view;
  }
}

template <class A>
Tensor output_tensor(A& output, const OutputDescription& wanted) {
  auto view = view_of(output);
  if (view.spare_axis >= 0 && view.rank() > wanted.shape.size()) {
    drop_axis(view, view.spare_axis);
  }
  return view;
}

/// The calls of the operation that `Contract`, a Signature, describes.
template <auto Contract>
class Typed {
 public:
  template <class... A>
  static auto call(const FunctionOptions& options, std::vector<Attribute> attributes,
                   const A&... operands) {
    constexpr hf_dtype common =
        common_dtype_of<std::remove_cvref_t<decltype(in_memory(operands))>...>();
    constexpr hf_dtype principal = Contract.widens_halves ? sdk::compute_dtype(common) : common;
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      std::tuple<NdArray<TypeOf<sdk::apply_rule(Contract.outputs[I], principal)>>...> results;
      run(
          options, std::move(attributes),
          [&](auto wanted) {
            (std::get<I>(results).reset(wanted[I].shape), ...);
            return Outputs{std::get<I>(results)...};
          },
          in_memory(operands)...);
      if constexpr (output_count == 1) {
        return std::move(std::get<0>(results));
      } else {
        return results;
      }
    }(std::make_index_sequence<output_count>{});
  }

  template <class... O, class... A>
  static void call(const Into<O...>& given, const FunctionOptions& options,
                   std::vector<Attribute> attributes, const A&... operands) {
    static_assert(sizeof...(O) == output_count, "into() needs one array for each result");
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      run(
          options, std::move(attributes),
          [&](auto wanted) {
            return Outputs{output_tensor(std::get<I>(given.outputs), wanted[I])...};
          },
          in_memory(operands)...);
    }(std::make_index_sequence<output_count>{});
  }

 private:
  static constexpr std::size_t output_count = Contract.outputs.size();
  using Outputs = std::array<Tensor, output_count>;

  static Operation operation_in(const Context* context) {
    static const OperationId id(Contract.id.data());
    if (context != nullptr) {
      return context->operation(id);
    }
    static const Operation usual = default_context().operation(id);
    return usual;
  }

  template <class Provide, class... A>
  static void run(const FunctionOptions& options, std::vector<Attribute> attributes,
                  const Provide& provide, const A&... operands) {
    [[maybe_unused]] constexpr hf_dtype common = common_dtype_of<A...>();
    const Context& context = options.context != nullptr ? *options.context : default_context();
    Outputs outputs;
    const auto provided = [&](std::span<const OutputDescription> wanted) {
      outputs = provide(wanted);
      return Tensors(outputs);
    };
    // One expression, so that the numbers outlive the call.
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      context.execute_into(operation_in(options.context),
                           std::array<Tensor, sizeof...(I)>{
                               input_tensor(in_precision<common>(operands), Contract.inputs[I])...},
                           provided,
                           {std::move(attributes), options.compute_dtype, options.on_failure});
    }(std::index_sequence_for<A...>{});
  }
};

}  // namespace detail
}  // namespace hyperfold
