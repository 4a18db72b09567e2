#include "support.hpp"

using sdk::cast;

TEST_CASE_TEMPLATE("every half survives a trip through float and double", Half, Float16, BFloat16) {
  int wrong = 0;
  for (std::uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const auto value = cast<float>(Half{static_cast<std::uint16_t>(bits)});
    const bool kept = std::isnan(value) ? std::isnan(cast<float>(cast<Half>(value)))
                                        : cast<Half>(value).bits == bits &&
                                              cast<Half>(double{value}).bits == bits;
    wrong += kept ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE_TEMPLATE("halves round to nearest, ties to even, and only once", Half, Float16,
                   BFloat16) {
  int wrong = 0;
  for (std::uint16_t bits = 0;
       std::isfinite(cast<float>(Half{static_cast<std::uint16_t>(bits + 1)})); ++bits) {
    const double middle =
        (cast<double>(Half{bits}) + cast<double>(Half{static_cast<std::uint16_t>(bits + 1)})) / 2;
    wrong += cast<Half>(middle).bits != bits + bits % 2;
    wrong += cast<Half>(std::nextafter(middle, 0.0)).bits != bits;
    wrong += cast<Half>(std::nextafter(middle, 1e300)).bits != bits + 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("float16 has the values that IEEE 754 gives it") {
  CHECK(cast<float>(Float16{0x3C00}) == 1);
  CHECK(cast<float>(Float16{0x0001}) == 0x1p-24F);
  CHECK(cast<float>(Float16{0xFBFF}) == -65504);
  CHECK(cast<Float16>(65519.0F).bits == 0x7BFF);
  CHECK(cast<Float16>(65520.0F).bits == 0x7C00);
  CHECK(cast<Float16>(-1e300).bits == 0xFC00);
}

TEST_CASE_TEMPLATE("complex division is right at both ends of the range", R, float, double) {
  using Z = std::complex<R>;
  for (const R size :
       {std::numeric_limits<R>::denorm_min(), sdk::tiny<R>, R{1}, sdk::huge<R> / 2}) {
    CHECK(std::abs(sdk::divide(Z(size, size), Z(0, size)) - Z(1, -1)) <= 2 * sdk::epsilon<R>);
    CHECK(std::abs(sdk::divide(Z(size, -size), Z(size, size)) - Z(0, -1)) <= 2 * sdk::epsilon<R>);
  }
  CHECK(sdk::divide(Z(1, 2), Z(sdk::infinity<R>, 1)) == Z());
  CHECK(std::isinf(sdk::divide(Z(1, 2), Z()).real()));
}

TEST_CASE("the common dtype loses nothing") {
  static_assert(sdk::common_dtype(HF_FLOAT16, HF_BFLOAT16) == HF_FLOAT32);
  CHECK(sdk::common_dtype(HF_FLOAT64, HF_COMPLEX64) == HF_COMPLEX128);
  CHECK(sdk::common_dtype(HF_FLOAT16, HF_COMPLEX32) == HF_COMPLEX32);
  CHECK(sdk::common_dtype(HF_BFLOAT16, HF_COMPLEX32) == HF_COMPLEX64);
}
