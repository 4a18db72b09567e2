// Eigenvalues of general matrices.
#include <numbers>

#include "device/launch.cuh"
#include "problem.hpp"
#include "routines.hpp"

namespace gpu {
namespace {

/// Gives each eigenvector unit length, and a largest component that is real and positive. A real
/// matrix's conjugate pairs arrive as a column of real parts and one of imaginary parts.
template <class T>
struct WriteEigenpairs {
  using R = Real<T>;
  using Z = Complex<R>;

  Stack<Z> values;
  Stack<T> found;
  const int* exponents;
  /// If set, only the items that it marks are written.
  const int* wanted;
  Stack<Z> out_values;
  Stack<Z> vectors;

  ANYWHERE void operator()(const Team& team, Index item) const {
    const Index n = values.rows;
    const Index j = peel(item, n);
    if (wanted != nullptr && wanted[item] == 0) {
      return;
    }
    team.once([&] { out_values.at(item, j) = shifted(values(item, j), -exponents[item]); });
    const R side = is_complex<T> ? 0 : values(item, j).im;
    const auto component = [&](Index i) {
      const T own = found(item, i, j);
      return side > 0   ? Z(real(own), real(found(item, i, j + 1)))
             : side < 0 ? Z(real(found(item, i, j - 1)), -real(own))
                        : Z(real(own), imaginary(own));
    };
    const auto size_of = [&](Index i) { return magnitude(component(i)); };
    const R size = team.reduce(n, R{0}, size_of, [](R a, R b) { return larger(a, b); });
    const Index largest = team.find(n - 1, [&](Index i) { return size_of(i) >= size; });
    const R length = std::sqrt(team.reduce(
        n, R{0}, [&](Index i) { return squared_magnitude(component(i) / size); },
        [](R a, R b) { return a + b; }));
    const Z turn = conjugate(component(largest)) / size / length;
    team.each(n, [&](Index i) {
      vectors.at(item, i, j) = i == largest ? Z(1 / length) : component(i) / size * turn;
    });
  }
};

/// Marks the items where ‖A v − λ v‖₁ is not a small multiple of n ε ‖A‖₁ ‖v‖₁.
template <class R>
struct CheckResiduals {
  Stack<Complex<R>> a;
  Stack<Complex<R>> values;
  Stack<Complex<R>> vectors;
  Stack<Complex<R>> products;
  int* marks;
  Faults faults;

  ANYWHERE void operator()(const Team& team, Index item) const {
    const Index n = a.rows;
    const auto column_sum = [&](const Stack<Complex<R>>& matrix, Index j) {
      R sum = 0;
      for (Index i = 0; i < n; ++i) {
        sum += magnitude(matrix(item, i, j));
      }
      return sum;
    };
    const R norm = team.reduce(
        n, R{0}, [&](Index j) { return column_sum(a, j); }, [](R p, R q) { return larger(p, q); });
    const R limit = 8 * static_cast<R>(n) * std::numeric_limits<R>::epsilon() * norm;
    const Index first = team.find(n, [&](Index j) {
      R residual = 0;
      for (Index i = 0; i < n; ++i) {
        residual += magnitude(products(item, i, j) - values(item, j) * vectors(item, i, j));
      }
      return !(residual <= limit * column_sum(vectors, j));
    });
    team.once([&] {
      marks[item] = first < n ? 1 : 0;
      if (first < n) {
        faults.report(item, Fault::Inaccurate);
      }
    });
  }
};

/// The orthogonal, symmetric matrix of the fourth cosine transform, which has no zero element.
template <class T>
struct CosineTransform {
  Stack<T> out;

  ANYWHERE void operator()(Index index) const {
    const Position p = out.position(index);
    const auto n = static_cast<double>(out.rows);
    const auto step = static_cast<double>((2 * p.row + 1) * (2 * p.column + 1) % (8 * out.rows));
    const double value = std::sqrt(2 / n) * std::cos(std::numbers::pi * step / (4 * n));
    out.at(0, p.row, p.column) = T(static_cast<Real<T>>(value));
  }
};

struct Eigenpairs {
  View values;
  View vectors;
};

/// Destroys the problem's matrix.
Eigenpairs geev(Job& job, const Problem& p, bool with_vectors) {
  const Index n = p.a.rows();
  const View values = job.vectors(n, sdk::complex_dtype(p.a.dtype));
  const View found = job.matrices(n, with_vectors ? n : 0, p.a.dtype);
  const cudaDataType complex_type = cuda_type(values.dtype);
  Libraries& libraries = job.libraries();
  Workspace space;
  check(cusolverDnXgeev_bufferSize(libraries.solver(), libraries.parameters(), mode_of(false),
                                   mode_of(with_vectors), n, p.type, p.a.data, n, complex_type,
                                   values.data, p.type, nullptr, 1, p.type, found.data, n, p.type,
                                   &space.device_bytes, &space.host_bytes),
        "cusolverDnXgeev_bufferSize");
  space.allocate(job);
  for (Index item = 0; item < job.count; ++item) {
    job.call.check_cancelled();
    check(cusolverDnXgeev(libraries.solver(), libraries.parameters(), mode_of(false),
                          mode_of(with_vectors), n, p.type, item_of(p.a, item), n, complex_type,
                          item_of(values, item), p.type, nullptr, 1, p.type, item_of(found, item),
                          n, p.type, space.device, space.device_bytes, space.host, space.host_bytes,
                          p.statuses + item),
          "cusolverDnXgeev");
  }
  // Only converged eigenvalues are sure to pair up, and the pairs index memory.
  inspect_statuses(job, p.statuses);
  job.check_faults();
  return {values, found};
}

void write_pairs(Job& job, const Problem& p, const Eigenpairs& pairs, const int* wanted) {
  const Index n = p.a.rows();
  with_number_type(p.a.dtype, [&]<class T>() {
    launch_teams(job, job.count * n, team_for(n),
                 WriteEigenpairs<T>{pairs.values, pairs.vectors, p.scaling.exponents, wanted,
                                    job[1], job[2]});
  });
}

/// cuSOLVER has no way to turn balancing off, but a matrix that has been mixed has little to
/// balance.
void repeat_mixed(Job& job, const Problem& p, const int* wanted) {
  const Index n = p.a.rows();
  const View mixer = job.matrices(n, n, p.a.dtype, true);
  const View spare = job.matrices(n, n, p.a.dtype);
  with_number_type(p.a.dtype,
                   [&]<class T>() { launch_each(job, n * n, CosineTransform<T>{mixer}); });
  extract(job, job[0], p.a, whole, p.scaling);
  multiply(job, mixer, p.a, spare);
  multiply(job, spare, mixer, p.a);
  const Eigenpairs mixed = geev(job, p, true);
  multiply(job, mixer, mixed.vectors, spare);
  write_pairs(job, p, {mixed.values, spare}, wanted);
}

}  // namespace

void eig(Job& job, bool with_vectors) {
  const Index n = job[0].rows();
  if (n == 0) {
    return;
  }
  const Problem p(job, job[0], whole);
  if (!with_vectors) {
    extract(job, geev(job, p, false).values, job[1], whole, p.scaling.undone());
    return;
  }
  const View a = job.matrices(n, n, job[2].dtype);
  copy(job, p.a, a);
  const Eigenpairs pairs = geev(job, p, true);
  write_pairs(job, p, pairs, nullptr);

  // Undoing a balance can magnify the errors in an eigenvector's small components.
  const View products = job.matrices(n, n, a.dtype);
  int* const marks = job.array<int>(job.count);
  multiply(job, a, job[2], products);
  with_real_type(a.dtype, [&]<class R>() {
    launch_teams(job, job.count, team_for(n * n),
                 CheckResiduals<R>{a, pairs.values, job[2], products, marks, Faults(job)});
  });
  if (job.had_fault()) {
    repeat_mixed(job, p, marks);
  }
}

}  // namespace gpu
