// What the operations mean, and their shape rules.
#include "common/declarations.hpp"
#include "reference/parts.hpp"
#include "requests.hpp"

namespace clifford {
namespace {

void check_lanes(const hf_view& view, const char* name, const Layout& layout) {
  if (view.extents[0] == layout.lanes()) {
    return;
  }
  std::string grades;
  for_each_bit(layout.grades,
               [&](int grade) { grades += concat(grades.empty() ? "" : ", ", grade); });
  refuse(name, " has ", view.extents[0], " lanes; expected ", layout.lanes(), " for grades (",
         grades, ") of ", layout.dimensions, " dimensions in ",
         layout.canonical ? "canonical" : "compact", " storage");
}

void infer_product(hf_view* views, const hf_value* attributes) {
  const Product product = product_request(attributes);
  check_lanes(views[0], "x", product.first());
  check_lanes(views[1], "y", product.second());
  views[2].extents[0] = product.result().lanes();
}

void infer_unary(hf_view* views, const hf_value* attributes) {
  const Unary unary = unary_request(attributes);
  check_lanes(views[0], "x", unary.input);
  views[1].extents[0] = unary.output.lanes();
}

void infer_exponential(hf_view* views, const hf_value* attributes) {
  const Exponential exponential = exponential_request(attributes);
  check_lanes(views[0], "b", exponential.input);
  views[1].extents[0] = exponential.output.lanes();
}

void infer_gradient(hf_view* views, const hf_value* attributes) {
  const Exponential exponential = exponential_request(attributes);
  check_lanes(views[0], "b", exponential.input);
  check_lanes(views[1], "g", exponential.output);
}

void infer_sandwich(hf_view* views, const hf_value* attributes) {
  const Sandwich sandwich = sandwich_request(attributes);
  check_lanes(views[0], "versor", sandwich.inner.left);
  check_lanes(views[1], "x", sandwich.inner.right);
  views[2].extents[0] = sandwich.outer.output.lanes();
}

}  // namespace

void add_contracts(Registry& registry) {
  constexpr hf_attribute p = integer_attribute("p");
  constexpr hf_attribute q = integer_attribute("q");
  constexpr hf_attribute r = integer_attribute("r");
  constexpr hf_attribute kind = integer_attribute("kind");
  constexpr hf_attribute input_grades = integers_attribute("input_grades");
  constexpr hf_attribute input_canonical = integer_attribute("input_canonical");
  constexpr hf_attribute output_grades = integers_attribute("output_grades");
  constexpr hf_attribute output_canonical = integer_attribute("output_canonical");
  constexpr hf_operand out = output("out", HF_VECTOR, "k");
  constexpr hf_requirement finite = common::assumed(
      HF_REQUIRE_FINITE, HF_FOR_DEFINED_RESULT, "A bivector with a NaN or an infinity gives NaN.");

  registry.add_contract(
      {.operation = "clifford.product",
       .operands = {input("x", HF_VECTOR, "i"), input("y", HF_VECTOR, "j"), out},
       .attributes = {p, q, r, kind, integers_attribute("left_grades"),
                      integer_attribute("left_canonical"), integers_attribute("right_grades"),
                      integer_attribute("right_canonical"), output_grades, output_canonical,
                      integer_attribute("solve_for")},
       .infer = infer_product,
       .note = "A product in Cl(p,q,r). kind: 0 geometric, 1 wedge, 2 left contraction, 3 right "
               "contraction, 4 scalar, 5 AB - BA, 6 AB + BA. With output_k = sum c_ijk left_i "
               "right_j, solve_for names the slot that out is (0 output, 1 left, 2 right), and x "
               "and y are the other two in the order left, right, output. Terms whose c is zero "
               "are not evaluated."});
  registry.add_contract(
      {.operation = "clifford.unary",
       .operands = {input("x", HF_VECTOR, "i"), out},
       .attributes = {p, q, r, kind, input_grades, input_canonical, output_grades,
                      output_canonical},
       .infer = infer_unary,
       .note = "kind: 0 projection, 1 reverse, 2 grade involution, 3 Clifford conjugation. Output "
               "grades that the input lacks are zero."});
  registry.add_contract({.operation = "clifford.bivector_exp",
                         .operands = {input("b", HF_VECTOR, "i"), out},
                         .attributes = {p, q, r, input_canonical, output_grades, output_canonical},
                         .infer = infer_exponential,
                         .requirements = {finite},
                         .note = "The output grades of exp(b), for any bivector, simple or not."});
  registry.add_contract(
      {.operation = "clifford.bivector_exp_gradient",
       .operands = {input("b", HF_VECTOR, "i"), input("g", HF_VECTOR, "k"),
                    output("db", HF_VECTOR, "i")},
       .attributes = {p, q, r, input_canonical, output_grades, output_canonical},
       .infer = infer_gradient,
       .requirements = {finite},
       .note = "The gradient with respect to b of the sum over lanes of g times exp(b)."});
  registry.add_contract(
      {.operation = "clifford.sandwich",
       .operands = {input("versor", HF_VECTOR, "i"), input("x", HF_VECTOR, "j"), out},
       .attributes = {p, q, r, integers_attribute("versor_grades"),
                      integer_attribute("versor_canonical"), input_grades, input_canonical,
                      output_grades, output_canonical},
       .infer = infer_sandwich,
       .note = "The output grades of versor x reverse(versor). The versor is not normalised."});
}

}  // namespace clifford
