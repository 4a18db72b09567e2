// The exponential from a bivector's invariants: up to 5 dimensions, or wherever B ^ B is zero.
#pragma once

#include "exponential/tables.hpp"
#include "exponential/weights.hpp"

namespace clifford {

/// Number is Wide, for any finite bivector, or a SIMD vector, for moderate ones.
template <class Number>
class ClosedForm {
 public:
  ClosedForm(const ExponentialTables& tables, const ExponentialWork<Number>& work)
      : tables_(tables), work_(work), q_(work.spare[0]), w_(work.spare[1]) {
    multiply(tables.s, work.b, work.b, &s_);
    multiply(tables.q, work.b, work.b, q_);
    multiply(tables.d, q_, q_, &d_);
    multiply(tables.w, work.b, q_, w_);
  }

  bool is_simple() const {
    return std::all_of(q_, q_ + tables_.q.rows(), [](Number x) { return x == 0; });
  }

  void exponential() const {
    const Weights<Number> weight = weights(s_, d_);
    if (!tables_.request.has_closed_form()) {
      std::fill_n(work_.even, tables_.output.slots(), Number{});
    }
    work_.even[0] = weight.even.plain;
    for (Index i = 0; i < tables_.w.rows(); ++i) {
      work_.even[tables_.bivector_lanes[i]] =
          weight.odd.plain * work_.b[i] + weight.odd.of_q * w_[i];
    }
    for (Index i = 0; i < tables_.q.rows(); ++i) {
      work_.even[tables_.quadvector_lanes[i]] = weight.even.of_q * q_[i];
    }
  }

  /// The chain rule, backwards through `exponential` and the constructor.
  void gradient() const {
    const auto one = constant<Number>(1);
    const auto weight = weights(Dual<Number>{s_, one, Number{}}, Dual<Number>{d_, Number{}, one});
    Number* dw = work_.spare[2];
    Number* dq = work_.spare[3];
    Number along_b{};
    Number along_w{};
    Number along_q{};
    for (Index i = 0; i < tables_.w.rows(); ++i) {
      const Number g = work_.even[tables_.bivector_lanes[i]];
      along_b += g * work_.b[i];
      along_w += g * w_[i];
      work_.db[i] = g * weight.odd.plain.value;
      dw[i] = g * weight.odd.of_q.value;
    }
    for (Index i = 0; i < tables_.q.rows(); ++i) {
      const Number g = work_.even[tables_.quadvector_lanes[i]];
      along_q += g * q_[i];
      dq[i] = g * weight.even.of_q.value;
    }
    const Dual<Number> total = weight.even.plain * work_.even[0] + weight.even.of_q * along_q +
                               weight.odd.plain * along_b + weight.odd.of_q * along_w;
    // Both factors of a square contribute alike, hence the twos.
    const Number ds = total.by_s * 2;
    const Number dd = total.by_d * 2;
    pull_back<Factor::First>(tables_.w, q_, dw, work_.db);
    pull_back<Factor::Second>(tables_.w, work_.b, dw, dq);
    pull_back<Factor::First>(tables_.d, q_, &dd, dq);
    for (Index i = 0; i < tables_.q.rows(); ++i) {
      dq[i] *= 2;
    }
    pull_back<Factor::First>(tables_.q, work_.b, dq, work_.db);
    pull_back<Factor::First>(tables_.s, work_.b, &ds, work_.db);
  }

 private:
  template <class Value>
  Weights<Value> weights(const Value& s, const Value& d) const {
    if constexpr (std::is_same_v<Number, Wide>) {
      return weights_by_roots(s, d, [&](Wide root) {
        Wide square = 0;
        for (const Term& term : tables_.s.terms) {
          const Wide part = work_.b[term.first] + w_[term.first] / root;
          square += term.coefficient * part * part;
        }
        return square / 2;
      });
    } else {
      return tables_.q.rows() == 0 ? weights_by_series<false>(s, d) : weights_by_series(s, d);
    }
  }

  const ExponentialTables& tables_;
  const ExponentialWork<Number>& work_;
  Number s_{};
  Number d_{};
  Number* q_;
  Number* w_;
};

}  // namespace clifford
