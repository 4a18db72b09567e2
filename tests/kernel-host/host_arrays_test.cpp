#include "support.hpp"

TEST_CASE("host arrays are zeroed, aligned and of unknown placement") {
  for (const Index size : {0, 1, 1000}) {
    HostVector<Complex128> vector(size);
    CHECK(std::ranges::count(vector, Complex128{}) == size);
    CHECK(reinterpret_cast<std::uintptr_t>(vector.data()) % 64 == 0);
    CHECK(vector.requested_numa_id() == -1);
    CHECK_FALSE(vector.placement_guaranteed());
    std::ranges::fill(vector, 1);
  }
  CHECK(HostScalar<double>().size() == 1);
  CHECK(HostArray<float>({2, 0, 3}).tensor().shape == Shape{2, 0, 3});
}

TEST_CASE("impossible sizes and nodes are refused") {
  check_error(ErrorKind::Value, "extent is -1", [] { HostMatrix<float>(2, -1); });
  check_error(ErrorKind::Value, "numa_node is -2", [] { HostVector<float>(1, {-2}); });
  CHECK_THROWS_AS(HostMatrix<double>(Index{1} << 31, Index{1} << 31), std::bad_alloc);
  CHECK_THROWS_AS(HostBuffer(SIZE_MAX), std::bad_alloc);
  CHECK_THROWS_AS(HostBuffer(SIZE_MAX, {0}), std::bad_alloc);
}

TEST_CASE("a moved array keeps its memory, and a const one cannot be an output") {
  HostVector<double> first(2);
  first[1] = 9;
  HostVector<double> second(5);
  second = std::move(first);
  const Context context;
  HostVector<double> root(2);
  context.execute("hyperfold.sqrt", {second}, {root});
  CHECK(root[1] == 3);
  check_error(ErrorKind::Value, "read-only",
              [&] { context.execute("hyperfold.sqrt", {second}, {std::as_const(root)}); });
}

TEST_CASE("matrices, vectors, scalars, LU factors and eigen storage are operands") {
  const Context context;
  HostMatrix<double> a(2, 2);
  std::ranges::copy(std::vector{1, 2, 4, 3}, a.begin());
  CHECK(a(1, 0) == 4);

  HostLU<double> lu(2);
  context.execute("hyperfold.lu_factor", {a}, lu.tensors());
  CHECK(std::ranges::equal(lu.factors, std::vector<double>{4, 3, 0.25, 1.25}));
  CHECK(lu.pivots[0] == 1);
  CHECK(lu.swaps.value() == 1);
  HostScalar<double> determinant;
  context.execute("hyperfold.lu_det", lu.tensors(), {determinant});
  CHECK(determinant.value() == -5);

  HostEigen<Complex128> eigen(2);
  context.execute("hyperfold.eig", {a}, eigen.tensors());
  const double bound = 30 * 2 * 5 * sdk::epsilon<double>;
  CHECK(std::abs(eigen.values[0] * eigen.values[1] + 5.0) < 5 * bound);
  for (const Index k : {0, 1}) {
    const auto [x, y] = std::pair(eigen.vectors(0, k), eigen.vectors(1, k));
    CHECK(std::abs(std::norm(x) + std::norm(y) - 1) < bound);
    CHECK(std::abs(x + 2.0 * y - eigen.values[k] * x) < bound);
  }
}
