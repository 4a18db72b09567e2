#include "catalogue/formula.hpp"

#include "catalogue/plugin.hpp"
#include "support.hpp"

TEST_CASE("formulas") {
  sdk::Registry registry = linked_plugin();
  registry.add_contract(
      {.operation = "test.f",
       .operands = {sdk::input("a", HF_MATRIX, "m,n"), sdk::output("out", HF_VECTOR)},
       .attributes = {sdk::integer_attribute("power")}});
  const detail::Plugin plugin(registry.descriptor(), detail::Precedence::Explicit, {});
  const hf_view views[] = {{.rank = 2, .extents = {6, 4}}, {.rank = 1, .extents = {5}}};
  const hf_value power = sdk::integer_value(-8);
  const auto value = [&](const std::string& text) {
    return detail::Formula(text, plugin.contracts[0]).evaluate(views, &power);
  };

  CHECK(value("m^3/3 + n^2*2") == 104);
  CHECK(value("2 * (m + n)") == 20);
  CHECK(value("min(m, n) * max(m, dim(1, 0))") == 24);
  CHECK(value("log2(power)") == 3);
  for (const char* text :
       {"", "m n", "k", "m +", "(m", "dim(2, 0)", "dim(1, 1)", "sin(m)", "m^n"}) {
    check_error(ErrorKind::Plugin, "in the formula", [&] { value(text); });
  }
  check_error(ErrorKind::Plugin, "shorter", [&] { value(std::string(100000, '(')); });
}
