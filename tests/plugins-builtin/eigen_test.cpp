#include <Eigen/LU>
#include <hyperfold/eigen.hpp>

#include "support.hpp"

using Eigen::MatrixXd;
using Eigen::VectorXd;

TEST_CASE("matrices, blocks, maps and expressions are read with their own strides") {
  const MatrixXd whole = MatrixXd::Random(7, 6) + 4 * MatrixXd::Identity(7, 6);
  const VectorXd b = VectorXd::Random(3);
  const auto solves = [&](const auto& a) {
    return (MatrixXd(a) * to_eigen(solve(a, b))).isApprox(b);
  };
  CHECK(solves(whole.block(1, 1, 3, 3)));
  CHECK(solves(whole.topLeftCorner<3, 3>().transpose()));
  CHECK(solves(Eigen::Matrix<double, 3, 3, Eigen::RowMajor>(whole.block(0, 0, 3, 3))));
  CHECK(solves(Eigen::Map<const MatrixXd, 0, Eigen::Stride<14, 2>>(whole.data(), 3, 3)));
  CHECK(solves(2 * whole.block(2, 2, 3, 3)));
  CHECK(static_cast<double>(inner(whole.row(1), whole.col(2).head(6))) ==
        doctest::Approx(whole.row(1).dot(whole.col(2).head(6))));
}

TEST_CASE("a vector is a matrix only where the operation needs one") {
  const Eigen::Vector2d x(1, 2);
  CHECK(to_eigen(matmul(x, x.transpose())) == x * x.transpose());
  CHECK(static_cast<double>(matmul(x.transpose(), x)) == 5);
  CHECK(add(x, x).shape() == Shape{2});
  CHECK(transpose(x).shape() == Shape{1, 2});
}

TEST_CASE("results go into blocks, and are viewed without a copy") {
  const MatrixXd a{{2, 1}, {0, 4}};
  MatrixXd whole = MatrixXd::Zero(3, 3);
  inv(a, into(whole.bottomRightCorner(2, 2)));
  matvec(a, Eigen::Vector2d(1, 1), into(whole.row(0).head(2)));
  CHECK(whole == MatrixXd{{3, 4, 0}, {0, 0.5, -0.125}, {0, 0, 0.25}});
  auto inverse = inv(a);
  CHECK(to_eigen(inverse).data() == inverse.data());
  check_error(ErrorKind::Value, "3 axes", [] { to_eigen(NdArray<double>({1, 1, 1})); });
}

TEST_CASE("vectors of fixed-size matrices are stacks") {
  std::vector<Eigen::Matrix3f> a(3);
  std::vector<Eigen::Vector3f> b(3);
  for (std::size_t item = 0; item < 3; ++item) {
    a[item] = Eigen::Matrix3f::Random() + 4 * Eigen::Matrix3f::Identity();
    b[item].setRandom();
  }
  std::vector<Eigen::Vector3f> x(3);
  std::vector<Eigen::Vector3f> back(3);
  solve(a, b, into(x));
  matvec(a, x, into(back));
  for (std::size_t item = 0; item < 3; ++item) {
    CHECK(x[item].isApprox(a[item].inverse() * b[item]));
    CHECK(back[item].isApprox(b[item]));
  }
  CHECK(det(std::vector<Eigen::Matrix3f>()).size() == 0);
}
