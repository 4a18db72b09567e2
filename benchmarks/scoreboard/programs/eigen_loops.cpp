// The programs as OpenMP loops over Eigen's fixed sizes. Each takes its operands, then its results.
#include <Eigen/Dense>
#include <numbers>

namespace {

template <int Rows, int Columns = 1, class T = double>
using Matrix = Eigen::Matrix<T, Rows, Columns, Columns == 1 ? Eigen::ColMajor : Eigen::RowMajor>;

template <int Rows, int Columns = 1, class T = double>
Eigen::Map<Matrix<Rows, Columns, T>> item(void* stack, long index) {
  return Eigen::Map<Matrix<Rows, Columns, T>>(static_cast<T*>(stack) + index * Rows * Columns);
}

template <class Body>
void for_each(long count, const Body& body) {
#pragma omp parallel for
  for (long i = 0; i < count; ++i) {
    body(i);
  }
}

/// Runs `body<N>(item)` over a stack whose order N is from 2 to 4.
template <class Body>
void for_order(long count, int order, const Body& body) {
  const auto loop = [&]<int N>() {
    for_each(count, [&](long i) { body.template operator()<N>(i); });
  };
  order == 2   ? loop.template operator()<2>()
  : order == 3 ? loop.template operator()<3>()
               : loop.template operator()<4>();
}

constexpr double mu = 80;
constexpr double lambda = 120;

}  // namespace

extern "C" {

void matmul_stack(long count, int order, void** a) {
  for_order(count, order, [&]<int N>(long i) {
    item<N, N>(a[2], i).noalias() = item<N, N>(a[0], i) * item<N, N>(a[1], i);
  });
}

void solve_stack(long count, int order, void** a) {
  for_order(count, order, [&]<int N>(long i) {
    item<N>(a[2], i) = item<N, N>(a[0], i).partialPivLu().solve(item<N>(a[1], i));
  });
}

void cholesky_stack(long count, int order, void** a) {
  for_order(count, order,
            [&]<int N>(long i) { item<N, N>(a[2], i) = item<N, N>(a[0], i).llt().matrixL(); });
}

void kalman(long count, void** a) {
  const Matrix<4, 4> motion = item<4, 4>(a[6], 0);
  const Matrix<4, 4> noise = item<4, 4>(a[7], 0);
  for_each(count, [&](long i) {
    const Matrix<4> x = motion * item<4>(a[0], i);
    const Matrix<4, 4> p = motion * item<4, 4>(a[1], i) * motion.transpose() + noise;
    const Matrix<2, 2> r = item<2, 2>(a[3], i);
    const Matrix<4, 2> gain = p.leftCols<2>() * (p.topLeftCorner<2, 2>() + r).inverse();
    Matrix<4, 4> kept = Matrix<4, 4>::Identity();
    kept.leftCols<2>() -= gain;
    item<4>(a[4], i) = x + gain * (item<2>(a[2], i) - x.head<2>());
    item<4, 4>(a[5], i).noalias() = kept * p * kept.transpose() + gain * r * gain.transpose();
  });
}

void stress(long count, void** a) {
  for_each(count, [&](long i) {
    const Matrix<3, 3> f = item<3, 3>(a[0], i);
    item<3, 3>(a[1], i) =
        mu * f + (lambda * std::log(f.determinant()) - mu) * f.inverse().transpose();
  });
}

void density(long count, void** a) {
  for_each(count, [&](long i) {
    const Eigen::LLT<Matrix<5, 5>> factor(item<5, 5>(a[1], i));
    const Matrix<5> y = factor.matrixL().solve(item<5>(a[0], i));
    item<1>(a[2], i)(0) = -0.5 * y.squaredNorm() - std::log(factor.matrixLLT().diagonal().prod()) -
                          2.5 * std::log(2 * std::numbers::pi);
  });
}

void rotation(long count, void** a) {
  for_each(count, [&](long i) {
    const Matrix<3, 3> f = item<3, 3>(a[0], i);
    const Eigen::JacobiSVD<Matrix<3, 3>> svd(f, Eigen::ComputeFullU | Eigen::ComputeFullV);
    Matrix<3, 3> u = svd.matrixU();
    u.col(2) *= std::copysign(1, f.determinant());
    item<3, 3>(a[1], i).noalias() = u * svd.matrixV().transpose();
  });
}

void logarithm(long count, void** a) {
  for_each(count, [&](long i) {
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix<double, 6, 6>> solver(item<6, 6>(a[0], i));
    const auto& v = solver.eigenvectors();
    item<6, 6>(a[1], i).noalias() =
        v * solver.eigenvalues().array().log().matrix().asDiagonal() * v.transpose();
  });
}

void mmse(long count, void** a) {
  using C = std::complex<float>;
  for_each(count, [&](long i) {
    const Matrix<8, 4, C> h = item<8, 4, C>(a[0], i);
    Matrix<4, 4, C> gram = h.adjoint().lazyProduct(h);
    gram.diagonal().array() += 0.125F;
    item<4, 1, C>(a[2], i) = gram.llt().solve(h.adjoint().lazyProduct(item<8, 1, C>(a[1], i)));
  });
}

void diffusion(long count, void** a) {
  const Matrix<6, 16> fit = item<6, 16>(a[5], 0);
  for_each(count, [&](long i) {
    const Matrix<16> logarithms = item<16>(a[0], i).array().log();
    const Matrix<6> d = fit.lazyProduct(logarithms);
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
    solver.computeDirect(
        Eigen::Matrix3d{{d(0), d(1), d(2)}, {d(1), d(3), d(4)}, {d(2), d(4), d(5)}},
        Eigen::EigenvaluesOnly);
    const Matrix<3> w = item<3>(a[1], i) = solver.eigenvalues();
    item<1>(a[2], i)(0) = std::sqrt(1.5 * (w.array() - w.mean()).square().sum() / w.squaredNorm());
  });
}

void plasticity(long count, void** a) {
  for_each(count, [&](long i) {
    const Matrix<3, 3> strain = item<3, 3>(a[0], i);
    const double past = item<1>(a[1], i)(0);
    const Matrix<3, 3> trial = 2 * mu * (strain - strain.trace() / 3 * Matrix<3, 3>::Identity());
    const double size = std::sqrt(1.5 * trial.squaredNorm());
    double flow = 0;
    while (true) {
      const double decay = std::exp(-20 * (past + flow));
      const double excess = size - 3 * mu * flow - (0.5 - 0.25 * decay);
      if (!(excess > 1e-10)) {
        break;
      }
      flow += excess / (3 * mu + 5 * decay);
    }
    item<3, 3>(a[2], i) = (1 - 3 * mu * flow / size) * trial +
                          (lambda + 2 * mu / 3) * strain.trace() * Matrix<3, 3>::Identity();
    item<1>(a[3], i)(0) = past + flow;
  });
}
}
