// Roots, logarithms and powers: from the Schur form, or for a Hermitian matrix from its
// eigenvalues.
#include <numbers>

#include "common/matrix_function.hpp"
#include "schur_basis.hpp"

namespace operations {
namespace {

using common::MatrixFunction;

double epsilon_of(const Composer& c) {
  return real_dtype(c.dtype()) == HF_FLOAT32 ? epsilon<float> : epsilon<double>;
}

void through_schur_form(Composer& c, MatrixFunction wanted) {
  const Balanced a(c, c[0]);
  const TriangularForm form(c, a.b);
  if (!wanted.allows_zero()) {
    // Rounding moves an eigenvalue away from zero, but elimination detects it.
    explain_failure([&] { factorise(c, a.b); }, common::fail_zero_eigenvalue);
  }
  c.run(op<"triangular_function">, {form.t, form.z},
        {integer_value(wanted.is_logarithm ? 1 : 0), real_value(wanted.exponent),
         real_value(epsilon_of(c)), integer_value(is_complex_dtype(c.dtype()) ? 0 : 1)});
  scale_lines(c, a.scales, from_schur_basis(c, form.z, form.t, form.z), a.inverses, c[1]);
}

/// A Hermitian matrix's eigenpairs, and arithmetic on vectors like its eigenvalues.
class Spectrum {
 public:
  Spectrum(Composer& c, const View& a)
      : values(real_temporary(c, {a.rows()})),
        vectors(c.temporary({a.rows(), a.rows()})),
        c_(c),
        n_(a.rows()) {
    c.run(op<"eigh">, {a, values, vectors});
  }

  View constant(double value) const { return c_.constant(value, values.dtype).with_axis(0, n_); }

  template <class... Views>
  View apply(std::uint32_t operation, const Views&... operands) const {
    const View result = real_temporary(c_, {n_});
    c_.run(operation, {operands..., result});
    return result;
  }

  View compare(std::uint32_t operation, const View& x, const View& y) const {
    const View result = c_.temporary({n_}, HF_BOOL);
    c_.run(operation, {x, y, result});
    return result;
  }

  /// Sets `out` to the Hermitian matrix with these eigenvectors and the given eigenvalues.
  void assemble(const View& eigenvalues, const View& out) const {
    const View scaled = c_.temporary({n_, n_});
    c_.run(op<"scale">, {vectors, eigenvalues.with_axis(0), scaled});
    c_.run(op<"mirror_lower">, {product(c_, scaled, vectors.adjoint()), out});
  }

  const View values;
  const View vectors;

 private:
  Composer& c_;
  Index n_;
};

/// For each eigenvalue, a size below which it is only rounding error. A root would magnify that
/// error. The diagonal of `a`, weighted by the eigenvector, spares a graded matrix's small values.
View noise_of(Composer& c, const Spectrum& s, const View& a, const View& largest) {
  const Index n = a.rows();
  const View weights = c.temporary({n, n});
  const View local = c.temporary({n});
  c.run(op<"multiply">, {s.vectors.conjugated(), s.vectors, weights});
  c.run(op<"matvec">, {weights.transposed(), a.diagonal(), local});
  const View spread =
      s.apply(op<"multiply">, local.real_part(), s.constant(static_cast<double>(n)));
  return s.apply(op<"multiply">, s.apply(op<"minimum">, largest, spread),
                 s.constant(common::noise_of_eigenvalues(n) * epsilon_of(c)));
}

void through_eigenvalues(Composer& c, MatrixFunction wanted) {
  const Index n = c[0].rows();
  const Spectrum s(c, c[0]);
  const View zero = s.constant(0);
  const View largest = mixed_norm(c, s.values.with_axis(0), infinity<double>, 1).with_axis(0, n);
  const View lowest = s.apply(op<"multiply">, largest,
                              s.constant(-common::rounding_of_eigenvalues(n) * epsilon_of(c)));
  const View is_negative = s.compare(op<"less">, s.values, lowest);
  const View is_small = s.compare(
      op<"less_equal">, s.values,
      wanted.allows_zero() ? s.apply(op<"maximum">, noise_of(c, s, c[0], largest), zero) : zero);
  const bool is_complex = is_complex_dtype(c.dtype());
  const bool has_negative = c.any(is_negative, is_complex);
  if (has_negative && !is_complex) {
    common::fail_not_real();
  }
  View sizes = s.apply(op<"where">, is_small, zero, s.values);
  if (has_negative) {
    sizes = s.apply(op<"where">, is_negative, s.apply(op<"absolute">, s.values), sizes);
  }
  if (!wanted.allows_zero() && c.any(s.compare(op<"equal">, sizes, zero))) {
    common::fail_zero_eigenvalue();
  }
  const View mapped = wanted.is_logarithm ? s.apply(op<"log">, sizes)
                      : wanted.exponent == 0.5
                          ? s.apply(op<"sqrt">, sizes)
                          : s.apply(op<"power">, sizes, s.constant(wanted.exponent));
  if (!has_negative) {
    s.assemble(mapped, c[1]);
    return;
  }
  // The principal value at a negative eigenvalue, as a Hermitian part and i times another.
  const double angle = std::numbers::pi * std::remainder(wanted.exponent, 2);
  const auto times = [&](double factor) {
    return s.apply(op<"multiply">, mapped, s.constant(factor));
  };
  const View real =
      wanted.is_logarithm ? mapped : times(wanted.exponent == 0.5 ? 0 : std::cos(angle));
  const View imaginary =
      wanted.is_logarithm ? s.constant(std::numbers::pi) : times(std::sin(angle));
  const View parts = c.temporary({3, n, n});
  const View unit = c.temporary({1});
  s.assemble(s.apply(op<"where">, is_negative, real, mapped), parts[0]);
  s.assemble(s.apply(op<"where">, is_negative, imaginary, zero), parts[1]);
  c.copy(c.constants(std::array{0.0, 1.0}, s.values.dtype), as_reals(unit));
  broadcast(c, op<"multiply">, parts[1], unit, parts[2]);
  c.run(op<"add">, {parts[0], parts[2], c[1]});
}

/// The call's first attribute is `hermitian`.
void evaluate(Composer& c, MatrixFunction wanted) {
  if (c[0].rows() > 0) {
    c.call().flag(0) ? through_eigenvalues(c, wanted) : through_schur_form(c, wanted);
  }
}

void fractional_power(Composer& c) {
  const double exponent = c.call().real(1);
  if (exponent == std::trunc(exponent)) {
    c.run(op<"matrix_power">, {c.call().flag(0) ? mirrored(c, c[0]) : c[0], c[1]},
          {integer_value(static_cast<Index>(exponent))});
  } else {
    evaluate(c, {false, exponent});
  }
}

void check_exponent(hf_view*, const hf_value* attributes) {
  if (!(std::abs(attributes[1].real) < 0x1p63)) {
    refuse("t is NaN or too large; expected a real number below 2**63 in magnitude");
  }
}

void hermitian_exponential(Composer& c) {
  const View whole = c.temporary({c[0].rows(), c[0].rows()});
  c.run(op<"expm">, {mirrored(c, c[0]), whole});
  c.run(op<"mirror_lower">, {whole, c[1]});
}

void nearest_psd(Composer& c) {
  const Index n = c[0].rows();
  const View a = c.temporary({n, n});
  hermitian_part(c, c[0], a);
  const Spectrum s(c, a);
  const View floor = s.constant(c.call().real(0));
  if (n > 0) {
    s.assemble(s.apply(op<"maximum">, s.values, floor), c[1]);
    c.run(op<"copy_where">, {a, everywhere(s.compare(op<"less_equal">, floor, s.values)[0]), c[1]});
  }
}

void check_floor(hf_view*, const hf_value* attributes) {
  if (!std::isfinite(attributes[0].real)) {
    refuse("floor is NaN or infinite; expected a finite number");
  }
}

void add_steps(Registry& registry) {
  const auto updated = [](const char* name) {
    return hf_operand{sizeof(hf_operand), HF_MATRIX, HF_READ_WRITE, HF_RULE_COMMON, name, "n,n"};
  };
  registry.add_contract({
      .operation = "hyperfold.balance",
      .operands = {square, square_result, output("scales", HF_VECTOR, "n", HF_RULE_REAL),
                   output("inverses", HF_VECTOR, "n", HF_RULE_REAL)},
      .flags = HF_INTERNAL,
      .requirements = {finite},
      .note = "out is D^-1 a D, where the scales on the diagonal of D are powers of two that give "
              "each row about the size of its column.",
  });
  registry.add_contract({
      .operation = "hyperfold.triangularise",
      .operands = {updated("t"), updated("z"), output("errors", HF_VECTOR, "n", HF_RULE_REAL)},
      .flags = HF_INTERNAL,
      .note = "Turns a real Schur form, held as complex numbers, into a complex one. errors "
              "estimates the rounding in each eigenvalue.",
  });
  registry.add_contract({
      .operation = "hyperfold.triangular_function",
      .operands = {updated("t"), updated("z")},
      .attributes = {integer_attribute("logarithm"), real_attribute("exponent", 0.5),
                     real_attribute("epsilon"), integer_attribute("real")},
      .flags = HF_INTERNAL,
      .note = "Overwrites the T of a complex Schur form with its logarithm or power, perhaps after "
              "reordering the form. epsilon is the data's. With real, a negative eigenvalue fails.",
  });
}

}  // namespace

void add_matrix_functions(Registry& registry) {
  add_steps(registry);
  constexpr hf_attribute lower_only = integer_attribute("hermitian");
  const auto add = [&](const char* operation, std::vector<hf_attribute> attributes,
                       void (*body)(Composer&), decltype(Contract::infer) infer = nullptr) {
    compose(registry,
            {.operation = operation,
             .operands = {square, square_result},
             .attributes = std::move(attributes),
             .infer = infer,
             .requirements = {finite},
             .note = "The principal value. It fails if there is none, or for a real matrix if that "
                     "is not real. With hermitian, only the lower triangle is read."},
            {body},
            {"function of the Schur form", "20*n^3 + 200*n", "12*n^2", HF_CONDITIONALLY_STABLE});
  };
  add("hyperfold.sqrtm", {lower_only}, [](Composer& c) { evaluate(c, {false, 0.5}); });
  add("hyperfold.logm", {lower_only}, [](Composer& c) { evaluate(c, {true}); });
  add("hyperfold.fractional_matrix_power", {lower_only, real_attribute("t", 1)}, fractional_power,
      check_exponent);
  compose(registry,
          {.operation = "hyperfold.expm_hermitian",
           .operands = {square, square_result},
           .requirements = {hermitian},
           .note = "From the lower triangle."},
          {hermitian_exponential},
          {"mirror, then exponentiate", "5*n^3", "2*n^2", HF_CONDITIONALLY_STABLE});
  compose(registry,
          {.operation = "hyperfold.nearest_psd",
           .operands = {square, square_result},
           .attributes = {real_attribute("floor")},
           .infer = check_floor,
           .requirements = {finite},
           .note = "The Hermitian matrix with no eigenvalue below floor that is nearest in the "
                   "Frobenius norm."},
          {nearest_psd}, {"raise the eigenvalues", "6*n^3 + 200*n", "6*n^2", HF_BACKWARD_STABLE});
}

}  // namespace operations
