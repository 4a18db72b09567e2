#include "dispatch/overlap.hpp"

#include <random>
#include <set>

#include "support.hpp"

namespace {

std::multiset<const float*> addresses(const Tensor& tensor) {
  std::multiset<const float*> all;
  for (Index i = 0; i < tensor.shape[0]; ++i) {
    for (Index j = 0; j < tensor.shape[1]; ++j) {
      all.insert(static_cast<float*>(tensor.data) + i * tensor.strides[0] + j * tensor.strides[1]);
    }
  }
  return all;
}

}  // namespace

TEST_CASE("overlap agrees with listing every element") {
  std::vector<float> memory(400);
  std::mt19937 generator(1);
  const auto between = [&](Index low, Index high) {
    return std::uniform_int_distribution(low, high)(generator);
  };
  const auto random_tensor = [&] {
    return Tensor(memory.data() + between(180, 220), {between(0, 5), between(0, 5)},
                  {between(-12, 12), between(-12, 12)});
  };
  int overlapping = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const Tensor a = random_tensor();
    const Tensor b = random_tensor();
    const auto of_a = addresses(a);
    const bool shared = std::ranges::any_of(
        addresses(b), [&](const float* address) { return of_a.contains(address); });
    REQUIRE(detail::may_overlap(a, b) == shared);
    overlapping += shared ? 1 : 0;
    if (std::ranges::adjacent_find(of_a) != of_a.end()) {
      REQUIRE(detail::may_overlap_itself(a));
    }
  }
  CHECK(overlapping > 500);
}

TEST_CASE("neighbouring tiles of a large matrix do not overlap") {
  std::vector<float> memory(4000000);
  const Tensor left(memory.data(), {2000, 1000}, {2000, 1});
  CHECK_FALSE(detail::may_overlap(left, Tensor(memory.data() + 1000, {2000, 1000}, {2000, 1})));
  CHECK(detail::may_overlap(left, Tensor(memory.data() + 999, {2000, 1000}, {2000, 1})));
  CHECK_FALSE(detail::may_overlap_itself(left.transposed()));
}
