// The exponential of any one bivector, in extended precision.
#pragma once

#include "exponential/closed_form.hpp"
#include "exponential/squaring.hpp"

namespace clifford {

enum class Wanted : std::uint8_t { Exponential, Gradient };

template <Wanted What, class Method>
void evaluate(Method method) {
  if constexpr (What == Wanted::Exponential) {
    method.exponential();
  } else {
    method.gradient();
  }
}

/// `cotangent` is read only for the gradient.
template <Wanted What, class T>
void exponentiate_item(const hyperfold::sdk::Call& call, hyperfold::sdk::Vector<const T> b,
                       hyperfold::sdk::Vector<const T> cotangent,
                       hyperfold::sdk::Vector<T> result) {
  const auto& tables = call.state<ExponentialTables>();
  hyperfold::sdk::Scratch scratch(call);
  const ExponentialWork<Wide> work(tables, scratch);
  const Placement& placement = What == Wanted::Gradient ? tables.input : tables.output;
  Wide* answer = What == Wanted::Gradient ? work.db : work.even;
  tables.input.read(b, work.b);
  if constexpr (What == Wanted::Gradient) {
    tables.output.read(cotangent, work.even);
  }
  if (!std::all_of(work.b, work.b + tables.input.slots(),
                   [](Wide x) { return std::isfinite(x); })) {
    std::fill_n(answer, placement.slots(), std::numeric_limits<Wide>::quiet_NaN());
  } else if (const ClosedForm<Wide> closed(tables, work);
             tables.request.has_closed_form() || closed.is_simple()) {
    evaluate<What>(closed);
  } else {
    evaluate<What>(ScalingAndSquaring<Wide>(call, tables, work));
  }
  placement.write(answer, result);
}

}  // namespace clifford
