// What the built-in contracts share. Each group's file holds its contracts and their compositions.
#pragma once

#include <array>
#include <hyperfold/plugin.hpp>
#include <string_view>

namespace operations {

using namespace hyperfold::sdk;

void add_elementwise(Registry& registry);
void add_products(Registry& registry);
void add_factors(Registry& registry);
void add_solvers(Registry& registry);

/// The operations that compositions call.
inline constexpr std::array imports{"hyperfold.lu_factor", "hyperfold.lu_solve"};

/// An import's index. A name that is not in the list does not compile.
consteval std::uint32_t op(std::string_view name) {
  std::uint32_t index = 0;
  while (std::string_view(imports.at(index)).substr(sizeof "hyperfold") != name) {
    ++index;
  }
  return index;
}

/// A requirement on the first operand that every kernel checks.
constexpr hf_requirement checked(std::uint32_t kind, const char* note) {
  return requirement(kind, 1, HF_FOR_DEFINED_RESULT, HF_CHECKED, note);
}

inline constexpr hf_requirement nonsingular =
    checked(HF_REQUIRE_NONSINGULAR,
            "Only an exactly zero pivot is reported; rcond measures nearness to singularity.");

inline constexpr const char* right_side_hint = "for a stack of vectors pass b[..., None]";

/// The three views of an LU operand.
struct Factors {
  View factors;
  View pivots;
  View swaps;
};

inline Factors factorise(Composer& c, const View& a, bool allow_singular = false) {
  const Index n = a.rows();
  const Factors lu{c.temporary({n, n}), c.temporary({n}, HF_INT64), c.temporary({}, HF_INT64)};
  c.run(op("lu_factor"), {a, lu.factors, lu.pivots, lu.swaps},
        {integer_value(allow_singular ? 1 : 0)});
  return lu;
}

}  // namespace operations
