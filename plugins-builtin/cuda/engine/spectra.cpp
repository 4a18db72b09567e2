// Hermitian eigenvalues, and singular values.
#include "engine.hpp"
#include "problem.hpp"
#include "routines.hpp"

namespace gpu {
namespace {

void syevd(Job& job, const Problem& p, const View& values, cusolverEigMode_t mode) {
  const Index n = p.a.rows();
  Libraries& libraries = job.libraries();
  Workspace space;
  check(cusolverDnXsyevd_bufferSize(libraries.solver(), libraries.parameters(), mode,
                                    CUBLAS_FILL_MODE_LOWER, n, p.type, p.a.data, n, p.real_type,
                                    values.data, p.type, &space.device_bytes, &space.host_bytes),
        "cusolverDnXsyevd_bufferSize");
  space.allocate(job);
  for (Index item = 0; item < job.count; ++item) {
    job.call.check_cancelled();
    check(cusolverDnXsyevd(libraries.solver(), libraries.parameters(), mode, CUBLAS_FILL_MODE_LOWER,
                           n, p.type, item_of(p.a, item), n, p.real_type, item_of(values, item),
                           p.type, space.device, space.device_bytes, space.host, space.host_bytes,
                           p.statuses + item),
          "cusolverDnXsyevd");
  }
}

void syev_batched(Job& job, const Problem& p, const View& values, cusolverEigMode_t mode) {
  // It is known to fail on about twice as many. A piece is already within its other limit, of 2³¹
  // elements.
  Index count = 16384;
  constexpr std::size_t most_bytes = std::size_t{1} << 30;
  const Index n = p.a.rows();
  Libraries& libraries = job.libraries();
  Workspace space;
  for (Index first = 0; first < job.count; first += count) {
    for (count = std::min(count, job.count - first);; count /= 2) {
      check(cusolverDnXsyevBatched_bufferSize(libraries.solver(), libraries.parameters(), mode,
                                              CUBLAS_FILL_MODE_LOWER, n, p.type, p.a.data, n,
                                              p.real_type, values.data, p.type, &space.device_bytes,
                                              &space.host_bytes, count),
            "cusolverDnXsyevBatched_bufferSize");
      if (count == 1 || space.device_bytes <= most_bytes) {
        break;
      }
    }
    space.allocate(job);
    check(cusolverDnXsyevBatched(
              libraries.solver(), libraries.parameters(), mode, CUBLAS_FILL_MODE_LOWER, n, p.type,
              item_of(p.a, first), n, p.real_type, item_of(values, first), p.type, space.device,
              space.device_bytes, space.host, space.host_bytes, p.statuses + first, count),
          "cusolverDnXsyevBatched");
  }
}

/// `u` and `vh` have no columns if they are not wanted.
void gesvd(Job& job, const Problem& p, const View& values, const View& u, const View& vh) {
  const Index m = p.a.rows();
  const Index n = p.a.columns();
  const signed char left = u.columns() == 0 ? 'N' : u.columns() == m ? 'A' : 'S';
  const signed char right = u.columns() == 0 ? 'N' : 'A';
  Libraries& libraries = job.libraries();
  Workspace space;
  check(cusolverDnXgesvd_bufferSize(libraries.solver(), libraries.parameters(), left, right, m, n,
                                    p.type, p.a.data, m, p.real_type, values.data, p.type, u.data,
                                    m, p.type, vh.data, n, p.type, &space.device_bytes,
                                    &space.host_bytes),
        "cusolverDnXgesvd_bufferSize");
  space.allocate(job);
  for (Index item = 0; item < job.count; ++item) {
    job.call.check_cancelled();
    check(cusolverDnXgesvd(libraries.solver(), libraries.parameters(), left, right, m, n, p.type,
                           item_of(p.a, item), m, p.real_type, item_of(values, item), p.type,
                           item_of(u, item), m, p.type, item_of(vh, item), n, p.type, space.device,
                           space.device_bytes, space.host, space.host_bytes, p.statuses + item),
          "cusolverDnXgesvd");
  }
}

/// `u` and `v` are square, and needed even if they are not wanted.
void gesvdj_batched(Job& job, const Problem& p, const View& values, const View& u, const View& v,
                    cusolverEigMode_t mode) {
  const int m = narrow(p.a.rows());
  const int n = narrow(p.a.columns());
  // Its workspace, of a few matrices an item, is counted in 32 bits.
  constexpr Index most_at_once = 32768;
  Workspace space;
  Libraries& libraries = job.libraries();
  for (Index first = 0; first < job.count; first += most_at_once) {
    const int count = narrow(std::min(most_at_once, job.count - first));
    // The size query and the routine begin with the same arguments.
    const auto call = [&]<class T>(auto routine, T, auto... last) {
      using R = std::conditional_t<sizeof(T) == 16 || std::is_same_v<T, double>, double, float>;
      check(routine(libraries.solver(), mode, m, n, static_cast<T*>(item_of(p.a, first)), m,
                    static_cast<R*>(item_of(values, first)), static_cast<T*>(item_of(u, first)), m,
                    static_cast<T*>(item_of(v, first)), n, last..., libraries.jacobi_parameters(),
                    count),
            "cusolverDn?gesvdjBatched");
    };
    int length = 0;
    with_routine(p.a.dtype, cusolverDnSgesvdjBatched_bufferSize,
                 cusolverDnDgesvdjBatched_bufferSize, cusolverDnCgesvdjBatched_bufferSize,
                 cusolverDnZgesvdjBatched_bufferSize,
                 [&](auto size, auto one) { call(size, one, &length); });
    with_routine(p.a.dtype, cusolverDnSgesvdjBatched, cusolverDnDgesvdjBatched,
                 cusolverDnCgesvdjBatched, cusolverDnZgesvdjBatched,
                 [&]<class T>(auto routine, T one) {
                   space.device_bytes = length * sizeof(T);
                   space.allocate(job);
                   call(routine, one, static_cast<T*>(space.device), length, p.statuses + first);
                 });
  }
}

/// Repeats each item whose status is not 0 as a call of its own, which is then not batched.
void repeat_failed_items(Job& job, const int* statuses, bool with_vectors) {
  const hf_call& whole_call = job.call.raw();
  std::vector<std::int32_t> failed(job.count);
  const hf_view here{.data = failed.data(), .dtype = HF_INT32, .batch_stride = 1};
  hf_view there = here;
  there.data = const_cast<int*>(statuses);
  there.location = HF_CUDA_DEVICE;
  there.device = job[0].device;
  job.call.check(whole_call.host->convert(&whole_call, &there, &here, job.count));
  for (Index item = 0; item < job.count; ++item) {
    if (failed[item] == 0) {
      continue;
    }
    std::vector<hf_view> views(whole_call.views, whole_call.views + whole_call.view_count);
    for (hf_view& view : views) {
      view.data = item_of({view}, item);
    }
    hf_call call = whole_call;
    call.views = views.data();
    call.batch_count = call.batch_total = 1;
    Job single(&call);
    svd(single, with_vectors);
    single.check_faults();
  }
}

}  // namespace

void eigh(Job& job, bool with_vectors) {
  const Index n = job[0].rows();
  if (n == 0) {
    return;
  }
  // The adjoint has the upper triangle as its lower one.
  const Problem p(job, job.call.flag(0) ? job[0].adjoint() : job[0], hermitian_part);
  const View values = job.vectors(n, job[1].dtype);
  (job.is_stack(n, largest_batched_factor) ? syev_batched : syevd)(job, p, values,
                                                                   mode_of(with_vectors));
  inspect_statuses(job, p.statuses);
  extract(job, values, job[1], whole, p.scaling.undone());
  if (with_vectors) {
    copy(job, p.a, job[2]);
  }
}

void svd(Job& job, bool with_vectors) {
  // cuSOLVER takes no wide matrix. Transposing A = U S Vᴴ exchanges the two factors.
  const bool wide = job[0].rows() < job[0].columns();
  const View a = wide ? job[0].transposed() : job[0];
  const View out_values = job[with_vectors ? 2 : 1];
  const View out_u = !with_vectors ? corner(a, 0, 0) : wide ? job[3].transposed() : job[1];
  const View out_vh = !with_vectors ? corner(a, 0, 0) : wide ? job[1].transposed() : job[3];
  const Index m = a.rows();
  const Index n = a.columns();
  if (n == 0) {
    set_identity(job, out_u);
    return;
  }
  const Problem p(job, a, whole);
  const View values = job.vectors(n, out_values.dtype);
  const bool batched = job.is_stack(m, largest_batched_svd);
  const View u = job.matrices(m, batched ? m : out_u.columns(), a.dtype);
  const View right = job.matrices(n, batched ? n : out_vh.columns(), a.dtype);
  batched ? gesvdj_batched(job, p, values, u, right, mode_of(with_vectors))
          : gesvd(job, p, values, u, right);
  inspect_statuses(job, p.statuses);
  // LAPACK's iteration can leave a negative zero.
  extract(job, values, out_values, magnitudes, p.scaling.undone());
  if (with_vectors) {
    copy(job, corner(u, m, out_u.columns()), out_u);
    copy(job, batched ? right.adjoint() : right, out_vh);
  }
  if (batched && job.had_fault()) {
    repeat_failed_items(job, p.statuses, with_vectors);
  }
}

}  // namespace gpu
