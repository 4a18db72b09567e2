#include <cmath>
#include <hyperfold/linalg.hpp>
#include <sstream>

#include "support.hpp"

namespace {

constexpr std::array<double, 4> upper{2, 1, 0, 4};

template <class T>
std::vector<T> listed(const NdArray<T>& array) {
  return {array.begin(), array.end()};
}

template <class... A>
concept Addable = requires(const A&... operands) { hyperfold::add(operands...); };

}  // namespace

TEST_CASE("results are allocated, or written where the caller says") {
  const auto a = shaped(upper, {2, 2});
  const std::vector<double> b{4, 8};
  const NdArray<double> x = solve(a, b);
  CHECK(x.shape() == Shape{2});
  CHECK(listed(x) == std::vector<double>{1, 2});
  std::vector<double> given(2);
  solve(a.transposed(), std::span(b), into(given));
  CHECK(given == std::vector<double>{2, 1.5});
  CHECK(listed(matmul(a, x)) == b);

  HostMatrix<float> identity(2, 2);
  eye(into(identity));
  CHECK(static_cast<float>(trace(identity)) == 2);
}

TEST_CASE("the results' types follow the contract's rules") {
  const std::vector<Complex64> values{2, {0, 1}, {0, -1}, 2};
  const auto h = shaped(values, {2, 2});
  const auto [w, v] = eigh(h, {.upper = 1});
  static_assert(std::same_as<decltype(w), const NdArray<float>>);
  static_assert(std::same_as<decltype(v), const NdArray<Complex64>>);
  CHECK(w[0] == doctest::Approx(1));
  CHECK(std::abs(v(1, 1)) == doctest::Approx(std::sqrt(0.5)));
  static_assert(std::same_as<decltype(add(h, shaped(upper, {2, 2}))), NdArray<Complex128>>);
  CHECK(static_cast<bool>(is_hermitian(h)));
  CHECK(static_cast<Index>(matrix_rank(h)) == 2);
  CHECK(eigvals(shaped(upper, {2, 2})).size() == 2);
}

TEST_CASE("a number takes the arrays' precision") {
  const std::vector<float> x{1, 2};
  CHECK(listed(multiply(x, 0.5)) == std::vector<float>{0.5, 1});
  CHECK(listed(subtract(3, x)) == std::vector<float>{2, 1});
  CHECK(listed(scale(x, Complex128(0, 1))) == std::vector<Complex64>{{0, 1}, {0, 2}});
  CHECK(listed(where(less(x, 2), x, 0)) == std::vector<float>{1, 0});
  static_assert(!Addable<double, double> && !Addable<std::string, double>);
}

TEST_CASE("factors are operands") {
  const auto lu = lu_factor(shaped(upper, {2, 2}));
  CHECK(listed(lu_solve(lu, std::array<double, 2>{4, 8})) == std::vector<double>{1, 2});
}

TEST_CASE("a call runs in the context that it is given, with its options") {
  const Context mine({.cpu_threads = 1});
  const std::vector<double> stack{2, 0};
  const Trace recording = mine.trace();
  const auto inverses =
      inv(shaped(stack, {2, 1, 1}), {.context = &mine, .on_failure = OnFailure::FillNan});
  CHECK(recording.events().front().operation == "hyperfold.inv@1");
  CHECK(inverses[0] == 0.5);
  CHECK(std::isnan(inverses[1]));
  CHECK(error_of([&] { inv(shaped(stack, {2, 1, 1})); }).index() == std::vector<Index>{1});
}

TEST_CASE("mistakes are errors in C++'s own terms") {
  const auto a = shaped(upper, {2, 2});
  std::vector<double> three(3);
  check_error(ErrorKind::Value, "has 4 elements", [] { shaped(upper, {2, 3}); });
  check_error(ErrorKind::Value, "give b a last axis", [&] { solve(a, three); });
  check_error(ErrorKind::Value, "the result has shape", [&] { diagonal(a, into(three)); });
  check_error(ErrorKind::Value, "overlaps", [&] { add(three, three, into(three)); });
  check_error(ErrorKind::Value, "read-only", [&] { inv(a, into(a)); });
  check_error(ErrorKind::Value, "expected 1", [&] { [[maybe_unused]] const double x = inv(a); });
}

TEST_CASE("an array's copy is deep, and a move takes its elements") {
  NdArray<double> first = inv(shaped(upper, {2, 2}));
  NdArray<double> second;
  second = first;
  first(0, 0) = 7;
  CHECK(second(0, 0) == 0.5);
  second = std::move(first);
  CHECK(second(0, 0) == 7);
}

TEST_CASE("a host without plug-ins says where it looked") {
  const TemporaryFolder empty;
  const Context bare({.plugin_directory = empty.path});
  check_error(ErrorKind::UnknownOperation, empty.path.string(),
              [&] { det(shaped(upper, {2, 2}), {.context = &bare}); });
  check_error(ErrorKind::Plugin, empty.path.string(), [&] {
    Context({.plugins = std::vector<std::string>{"operations"}, .plugin_directory = empty.path});
  });
}

TEST_CASE("descriptions and explanations print") {
  const Context& context = default_context();
  std::ostringstream text;
  text << context.describe("hyperfold.partial_trace")
       << context.explain(context.operation("hyperfold.adjoint"), {shaped(upper, {2, 2})});
  for (const char* line :
       {"input      state, of rank 2", "attribute  keep, by default {}",
        "operation  hyperfold.adjoint@1 in float64", "calls      hyperfold.transpose@1"}) {
    CHECK_MESSAGE(text.str().contains(line), text.str());
  }
}
