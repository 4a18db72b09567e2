#include "arithmetic.hpp"
#include "common/comparisons.hpp"
#include "common/scaling.hpp"
#include "common/structure.hpp"
#include "copy.hpp"
#include "kernels.hpp"
#include "largest_part.hpp"

namespace simd {
namespace {

/// Ways to read an operand a vector at a time. All feed the same arithmetic, so an element's result
/// does not depend on its address or stride.
template <class T>
struct Packed {
  const T* data;
  Vec<T> get(Index offset, auto access) const { return access.load(data + offset); }
};

template <class T>
struct Repeated {
  Vec<T> value;
  Vec<T> get(Index, auto) const { return value; }
};

template <class T, class Operation, class... Sources>
[[gnu::always_inline]] inline void map_vectors(T* out, Index size, Sources... sources) {
  const auto map = [&](Index offset, auto access) {
    access.store(out + offset, Operation::template apply<T>(sources.get(offset, access)...));
  };
  // Start with a part of a vector, if that spares the stores after it from straddling cache lines.
  const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(out) / sizeof(T));
  Index part = size > 16 * vector_length<T> ? -address & (vector_length<T> - 1) : 0;
  for (Index offset = 0; offset < size; part = size - offset) {
    if (part > 0) {
      map(offset, Part<T>(part));
      offset += part;
    }
    for (; offset + vector_length<T> <= size; offset += vector_length<T>) {
      map(offset, Whole<T>{});
    }
  }
}

template <class T>
struct Strided {
  Vector<const T> x;

  [[gnu::always_inline]] Vec<T> get(Index offset, auto access) const {
    return x.stride == 1
               ? access.load(x.data + offset)
               : load_each<T>([&](int i) { return &x[std::min(offset + i, x.size - 1)]; });
  }
  [[gnu::always_inline]] Vec<T> get(Index offset, Whole<T>) const {
    return x.stride == 1 ? load(x.data + offset)
                         : load_each<T>([&](int i) { return &x[offset + i]; });
  }
};

/// A strided result goes through a block on the stack.
template <class T, class Operation, class... Inputs>
[[gnu::noinline]] void map_strided(Vector<T> out, Inputs... inputs) {
  constexpr Index buffered = 1024 / sizeof(T);
  const Index block = out.stride == 1 ? out.size : buffered;
  for (Index first = 0; first < out.size; first += block) {
    const Index size = std::min(block, out.size - first);
    Vec<T> buffer[buffered / vector_length<T>];
    T* result = out.stride == 1 ? out.data : reinterpret_cast<T*>(buffer);
    map_vectors<T, Operation>(result, size, Strided<T>{inputs.segment(first, size)}...);
    for (Index i = 0; out.stride != 1 && i < size; ++i) {
      std::memcpy(static_cast<void*>(&out[first + i]), result + i, sizeof(T));
    }
  }
}

template <class T, class Operation>
struct Assessed {
  static Rejection assess(const Call&, hf_assessment& needs) {
    constexpr bool divides = std::is_same_v<Operation, Divide> || std::is_same_v<Operation, Sqrt>;
    needs.work = streaming_work<T>(divides && is_complex<T> ? 4 : 1);
    return accepted;
  }
};

/// An operand of a kernel with HF_TAKES_OUTER_AXES: a row for each item, or else one row of all.
template <class T>
Matrix<T> rows_of(const Call& call, Array<T> x) {
  T* const data = static_cast<T*>(x.view.data);
  return x.view.rank == 0 ? Matrix<T>{data, 1, call.batch_count(), 0, x.view.batch_stride}
                          : Matrix<T>{data, call.batch_count(), x.view.extents[0],
                                      x.view.batch_stride, x.view.strides[0]};
}

template <class Operation>
struct Binary {
  template <class T>
  struct Kernel : Assessed<T, Operation> {
    static constexpr std::uint32_t flags = HF_TAKES_OUTER_AXES;

    static void run(const Call& call, Array<const T> xs, Array<const T> ys, Array<T> outs) {
      const Matrix<const T> x = rows_of(call, xs);
      const Matrix<const T> y = rows_of(call, ys);
      const Matrix<T> out = rows_of(call, outs);
      const auto map = [&](const auto& left, const auto& right) {
        for (Index i = 0; i < out.rows; ++i) {
          map_vectors<T, Operation>(&out(i, 0), out.columns, left(&x(i, 0)), right(&y(i, 0)));
        }
      };
      const auto packed = [](const T* data) { return Packed<T>{data}; };
      const auto repeated = [](const T* data) { return Repeated<T>{repeat(*data)}; };
      if (out.column_stride == 1 && x.column_stride == 1 && y.column_stride == 1) {
        map(packed, packed);
      } else if (out.column_stride == 1 && x.column_stride == 1 && y.column_stride == 0) {
        map(packed, repeated);
      } else if (out.column_stride == 1 && x.column_stride == 0 && y.column_stride == 1) {
        map(repeated, packed);
      } else {
        for (Index i = 0; i < std::min(out.rows, out.columns); ++i) {
          out.rows < out.columns
              ? map_strided<T, Operation>(out.row(i), x.row(i), y.row(i))
              : map_strided<T, Operation>(out.column(i), x.column(i), y.column(i));
        }
      }
    }
  };
};

template <class Operation>
struct Unary {
  template <class T>
  struct Kernel : Assessed<T, Operation> {
    static void run(const Call&, Batch<const T&> xs, Batch<T&> outs) {
      const Vector<const T> x = as_vector(xs);
      const Vector<T> out = as_vector(outs);
      if (out.stride == 1 && x.stride == 1) {
        map_vectors<T, Operation>(out.data, out.size, Packed<T>{x.data});
      } else {
        map_strided<T, Operation>(out, x);
      }
    }
  };
};

/// Scales each part separately: with alpha + 0i, one infinite part would make the other NaN.
template <class T>
struct ScaleByReal : Assessed<T, Multiply> {
  static constexpr int rank = 1;

  static void run(const Call&, Batch<const T&> xs, Batch<const Real<T>&> alphas, Batch<T&> outs) {
    const Vector<const T> x = as_vector(xs);
    const Vector<const Real<T>> alpha = as_vector(alphas);
    const Vector<T> out = as_vector(outs);
    if (out.stride == 1 && x.stride == 1 && alpha.stride == 0) {
      const Vec<T> factor = broadcast(alpha[0]);
      for_each_vector<T>(out.size, [&](Index i, auto access) {
        access.store(out.data + i, access.load(x.data + i) * factor);
      });
      return;
    }
    for (Index i = 0; i < out.size; ++i) {
      out[i] = x[i] * alpha[i];
    }
  }
};

template <class T>
struct Fill {
  static void run(const Call& call, Batch<T&> outs) {
    const Vector<T> out = as_vector(outs);
    const T value = cast<T>(call.real(0));
    if (out.stride != 1) {
      fill(out, value);
      return;
    }
    for_each_vector<T>(
        out.size, [&, v = repeat(value)](Index i, auto access) { access.store(out.data + i, v); });
  }
};

/// The vector form of common::SafeScale.
template <class T>
struct SafeScale {
  static void run(const Call& call, Conjugable<T> given, Real<T>& out) {
    const Matrix<const T> a =
        given.stored.column_stride == 1 ? given.stored : given.stored.transposed();
    if (a.column_stride != 1) {
      common::SafeScale<T>::run(call, given, out);
      return;
    }
    const bool is_packed = a.row_stride == a.columns;
    LargestPart<T> largest;
    for (Index i = 0; i < (is_packed ? 1 : a.rows); ++i) {
      largest.add(a.row(i).data, a.columns * (is_packed ? a.rows : 1));
    }
    out = common::safe_scale(largest.value());
  }
};

template <class T>
struct Transpose {
  static void run(const Call& call, Conjugable<T> a, Matrix<T> out) {
    // The tiles of a small matrix are visited in an order that the CPU's prefetchers do not follow.
    if (const Index bytes = out.rows * out.columns * Index{sizeof(T)};
        bytes <= reduced_row_bytes && call.batch_total() * bytes > 16 * task_bytes) {
      const auto* from =
          reinterpret_cast<const char*>(a.stored.data + 2 * call.view(0).batch_stride);
      const auto* to = reinterpret_cast<const char*>(out.data + 2 * call.view(1).batch_stride);
      for (Index offset = 0; offset < bytes; offset += 64) {
        __builtin_prefetch(from + offset);
        __builtin_prefetch(to + offset, 1);
      }
    }
    copy_matrix<T>(call, a.transposed(), out);
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    needs.threads = call.extent(0, 0) * call.extent(0, 1) / (task_bytes / Index{sizeof(T)});
    return accepted;
  }
};

}  // namespace

void add_elementwise(Registry& registry) {
  const auto rounded = [](const char* work) {
    return Algorithm{"vector loop", work, "0", HF_BACKWARD_STABLE, HF_ORDER_NOT_APPLICABLE};
  };
  registry.add_kernels<Binary<Add>::Kernel>(Numbers{}, "hyperfold.add", rounded("1"));
  registry.add_kernels<Binary<Subtract>::Kernel>(Numbers{}, "hyperfold.subtract", rounded("1"));
  registry.add_kernels<Binary<Multiply>::Kernel>(Numbers{}, "hyperfold.multiply", rounded("1"));
  registry.add_kernels<Binary<Multiply>::Kernel>(Numbers{}, "hyperfold.scale", rounded("1"));
  registry.add_kernels<ScaleByReal>(Complexes{}, "hyperfold.scale", rounded("1"));
  registry.add_kernels<Binary<Divide>::Kernel>(Numbers{}, "hyperfold.divide", rounded("2"));
  registry.add_kernels<Unary<Sqrt>::Kernel>(Numbers{}, "hyperfold.sqrt", rounded("2"));
  registry.add_kernels<Unary<Conjugate>::Kernel>(Numbers{}, "hyperfold.conjugate",
                                                 common::exact("vector loop", "1"));
  registry.add_kernels<Fill>(Numbers{}, "hyperfold.fill", common::exact("vector loop", "1"));
  registry.add_kernels<Transpose>(Numbers{}, "hyperfold.transpose",
                                  common::exact("register tiles", "m*n"));
  common::add_comparisons(registry);
  registry.add_kernels<SafeScale>(Numbers{}, "hyperfold.safe_scale",
                                  common::exact("vector scan", "m*n"));
  common::add_structure(registry);
}

}  // namespace simd
