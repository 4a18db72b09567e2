// The stabilising solutions of algebraic Riccati equations.
//
// The columns of (I; X) span the stable invariant subspace of a matrix of twice the size, which its
// sign function gives (Roberts, Byers). Newton's method on the equation itself then removes the
// error of that route (Kleinman, Hewer), and each of its steps proves the closed loop stable.
#include "equations.hpp"

namespace operations {
namespace {

/// An iteration stops for an item once its step is this small beside its value. Both converge
/// quadratically, so the next step would be rounding error. The limit grows in the last steps, for
/// problems in which rounding keeps the steps larger.
struct Stopping {
  double limit(int step) const { return std::ldexp(1.0, first + 2 * std::max(0, step - patience)); }
  int most_steps() const { return patience + (-10 - first) / 2; }

  int first;
  int patience;
};
constexpr Stopping of_sign{-22, 40};
constexpr Stopping of_newton{-30, 2};

[[noreturn]] void fail_to_stabilise() {
  throw Failure(HF_NUMERICAL_FAILURE,
                "there is no stabilising solution; expected b to reach every mode of a that is not "
                "stable, and q to weigh every mode on the border of stability");
}

class Riccati {
 public:
  Riccati(Composer& c, Time time)
      : c_(c),
        time_(time),
        n_(c[1].rows()),
        m_(c[1].columns()),
        a_(in_double(c, c[0])),
        b_(in_double(c, c[1])),
        q_(wide(c, {n_, n_})),
        r_(wide(c, {m_, m_})),
        x_(wide(c, {n_, n_})),
        running_(c.temporary({}, HF_BOOL)) {
    const std::array names{"a", "b", "q", "r"};
    for (int index = 0; index < 4; ++index) {
      if (any_not_finite(c, c[index])) {
        throw Failure(HF_NUMERICAL_FAILURE,
                      concat(names[index], " holds NaN or infinity; expected finite values"));
      }
    }
    hermitian_part(c, in_double(c, c[2]), q_);
    hermitian_part(c, in_double(c, c[3]), r_);
  }

  void solve() {
    if (n_ == 0) {
      return;
    }
    const View h = time_ == Time::Continuous
                       ? hamiltonian()
                       : explain_failure([&] { return cayley_transform(); }, fail_to_stabilise);
    explain_failure(
        [&] {
          const Balanced balanced(c_, h);
          c_.in_scope([&] { take_sign(balanced.b); });
          c_.in_scope([&] { read_solution(balanced); });
          refine(balanced);
        },
        fail_to_stabilise);
    c_.copy(x_, c_[4]);
  }

 private:
  View combined(std::uint32_t operation, const View& x, const View& y) const {
    const View result = x.rank == 0 ? wide_reals(c_, {}) : wide(c_, {x.rows(), x.columns()});
    broadcast(c_, operation, x, y, result);
    return result;
  }
  View number(double value) const { return c_.constant(value, HF_FLOAT64); }
  View size_of(const View& x) const { return mixed_norm(c_, x, 2, 2); }
  void negate(const View& x, const View& out) const {
    broadcast(c_, op<"scale">, x, number(-1), out);
  }

  void add_identity(const View& x, double times, const View& out) const {
    const View sum = wide(c_, {x.rows()});
    broadcast(c_, op<"add">, x.diagonal(), c_.constant(times, sum.dtype), sum);
    c_.copy(sum, out.diagonal());
  }

  View solved(const View& a, const View& b) const {
    const View x = wide(c_, {b.rows(), b.columns()});
    c_.run(op<"solve">, {a, b, x});
    return x;
  }

  /// [[A, −B R⁻¹ Bᴴ], [−Q, −Aᴴ]]
  View hamiltonian() const {
    const View h = wide(c_, {2 * n_, 2 * n_});
    const View weighted = explain_failure([&] { return solved(r_, b_.adjoint()); },
                                          "r is singular; expected an invertible matrix");
    c_.copy(a_, h.block(0, 0, n_, n_));
    negate(product(c_, b_, weighted), h.block(0, n_, n_, n_));
    negate(q_, h.block(n_, 0, n_, n_));
    negate(a_.adjoint(), h.block(n_, n_, n_, n_));
    return h;
  }

  /// The leading part of (M + L)⁻¹ (M − L), for the pencil M = [[A, 0, B], [−Q, I, 0], [0, 0, R]]
  /// and L = [[I, 0, 0], [0, Aᴴ, 0], [0, −Bᴴ, 0]]. It takes the unit disc to the left half-plane,
  /// and needs the inverse of neither A nor R.
  View cayley_transform() const {
    const auto pencil = [&](double sign, Index columns) {
      const View p = wide(c_, {2 * n_ + m_, columns});
      const View first = p.block(0, 0, n_, n_);
      const View second = p.block(n_, n_, n_, n_);
      c_.run(op<"fill">, {p}, {real_value(0)});
      c_.copy(a_, first);
      add_identity(first, sign, first);
      negate(q_, p.block(n_, 0, n_, n_));
      broadcast(c_, op<"scale">, a_.adjoint(), number(sign), second);
      add_identity(second, 1, second);
      broadcast(c_, op<"scale">, b_.adjoint(), number(-sign), p.block(2 * n_, n_, m_, n_));
      return p;
    };
    const View sum = pencil(1, 2 * n_ + m_);
    c_.copy(b_, sum.block(0, 2 * n_, n_, m_));
    c_.copy(r_, sum.block(2 * n_, 2 * n_, m_, m_));
    return solved(sum, pencil(-1, 2 * n_)).block(0, 0, 2 * n_, 2 * n_);
  }

  /// Repeats `step(next)`, which fills `next` and returns the size of its change over that of the
  /// value. An item that has stopped keeps its value, so it does not depend on its neighbours.
  template <class Step>
  void iterate(const View& value, Stopping stopping, const Step& step) {
    const View next = wide(c_, {value.rows(), value.rows()});
    const View stops = c_.temporary({}, HF_BOOL);
    c_.copy(number(1), running_);
    for (int count = 0; count == 0 || c_.any(running_); ++count) {
      if (count == stopping.most_steps()) {
        fail_to_stabilise();
      }
      c_.in_scope([&] {
        const auto [change, size] = step(next);
        const View limit = combined(op<"multiply">, size, number(stopping.limit(count)));
        broadcast(c_, op<"copy_where">, next, running_, value);
        c_.run(op<"less_equal">, {change, limit, stops});
        c_.run(op<"copy_where">, {c_.constant(0, HF_BOOL), stops, running_});
      });
    }
  }

  /// Newton's iteration, scaled so that a matrix and its inverse have equal norms.
  void take_sign(const View& z) {
    iterate(z, of_sign, [&](const View& next) {
      const View inverse = wide(c_, {2 * n_, 2 * n_});
      const View root = wide_reals(c_, {});
      c_.run(op<"inv">, {z, inverse});
      c_.run(op<"sqrt">, {combined(op<"divide">, size_of(inverse), size_of(z)), root});
      c_.run(op<"add">,
             {combined(op<"scale">, z, combined(op<"multiply">, root, number(0.5))),
              combined(op<"scale">, inverse, combined(op<"divide">, number(0.5), root)), next});
      return std::pair(size_of(combined(op<"subtract">, next, z)), size_of(next));
    });
  }

  /// Solves (sign + I) (I; X) = 0 by least squares.
  void read_solution(const Balanced& balanced) const {
    const View w = balanced.b;
    const View q = wide(c_, {2 * n_, n_});
    const View parts = wide(c_, {3, n_, n_});
    add_identity(w, 1, w);
    c_.run(op<"qr">, {w.block(0, n_, 2 * n_, n_), q, parts[0]});
    c_.run(op<"solve_triangular">,
           {parts[0], product(c_, q.adjoint(), w.block(0, 0, 2 * n_, n_)), parts[1]});
    negate(parts[1], parts[2]);
    scale_lines(c_, balanced.scales.slice(n_, n_), parts[2], balanced.inverses.slice(0, n_),
                parts[0]);
    hermitian_part(c_, parts[0], x_);
  }

  void refine(const Balanced& balanced) {
    const auto balanced_size = [&](const View& x) {
      const View scaled = wide(c_, {n_, n_});
      scale_lines(c_, balanced.inverses.slice(n_, n_), x, balanced.scales.slice(0, n_), scaled);
      return size_of(scaled);
    };
    // Without this, a solution of zero would never be near enough.
    const View least = combined(op<"multiply">, balanced_size(x_), number(0x1p-10));
    iterate(x_, of_newton, [&](const View& next) {
      const View correction = newton_step();
      hermitian_part(c_, combined(op<"add">, x_, correction), next);
      return std::pair(balanced_size(correction), combined(op<"add">, balanced_size(next), least));
    });
  }

  View newton_step() const {
    const bool is_discrete = time_ == Time::Discrete;
    const View xa = product(c_, x_, a_);
    const View coupling = product(c_, b_.adjoint(), is_discrete ? xa : x_);
    const View weight =
        is_discrete ? combined(op<"add">, r_, product(c_, b_.adjoint(), product(c_, x_, b_))) : r_;
    const View gain = solved(weight, coupling);
    const View linear = is_discrete ? combined(op<"subtract">, product(c_, a_.adjoint(), xa), x_)
                                    : combined(op<"add">, xa, xa.adjoint());
    const View gained = combined(op<"add">, linear, q_);
    const View lost = product(c_, coupling.adjoint(), gain);
    const Coefficient closed(c_, combined(op<"subtract">, a_, product(c_, b_, gain)).adjoint());
    const View correction = wide(c_, {n_, n_});
    solve_equation(c_, closed, closed,
                   is_discrete ? combined(op<"subtract">, gained, lost)
                               : combined(op<"subtract">, lost, gained),
                   correction, time_, true);
    return correction;
  }

  Composer& c_;
  Time time_;
  Index n_;
  Index m_;
  View a_;
  View b_;
  View q_;
  View r_;
  View x_;
  /// For each item, whether the current iteration goes on.
  View running_;
};

}  // namespace

void add_riccati(Registry& registry) {
  const auto add = [&](const char* operation, const char* note, void (*body)(Composer&)) {
    compose(registry,
            {.operation = operation,
             .operands = {square, input("b", HF_MATRIX, "n,m"), input("q", HF_MATRIX, "n,n"),
                          input("r", HF_MATRIX, "m,m"), square_result},
             .requirements = {finite},
             .note = note},
            {body},
            {"sign function, then Newton's method", "130*n^3 + (2*n + m)^3", "60*n^2 + 3*m^2",
             HF_CONDITIONALLY_STABLE});
  };
  add("hyperfold.solve_continuous_are",
      "The stabilising x with a^H x + x a - x b r^-1 b^H x + q = 0, for the Hermitian parts of q "
      "and r.",
      [](Composer& c) { Riccati(c, Time::Continuous).solve(); });
  add("hyperfold.solve_discrete_are",
      "The stabilising x with a^H x a - x - a^H x b (r + b^H x b)^-1 b^H x a + q = 0, for the "
      "Hermitian parts of q and r.",
      [](Composer& c) { Riccati(c, Time::Discrete).solve(); });
}

}  // namespace operations
