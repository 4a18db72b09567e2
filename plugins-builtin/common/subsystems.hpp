// Partial traces and transposes. `Backend` supplies `multiply(call, a, b, c)` for c = a b, and
// `assess` (see triangular.hpp).
#pragma once

#include <array>
#include <hyperfold/plugin.hpp>

#include <cstring>

#include "common/declarations.hpp"
#include "common/pace.hpp"

namespace common {

using namespace hyperfold::sdk;

/// Every index of the whole system is one of `listed` plus one of `others`. Both ascend.
struct Subsystems {
  Vector<Index> listed;
  Vector<Index> others;

  /// From the call's attributes: the dimensions, and the subsystems that are listed.
  Subsystems(const Call& call, Scratch& scratch)
      : listed(offsets(call, scratch, true)), others(offsets(call, scratch, false)) {}

 private:
  static Vector<Index> offsets(const Call& call, Scratch& scratch, bool of_listed) {
    const std::span<const Index> dims = call.integers(0);
    const std::span<const Index> list = call.integers(1);
    const auto belongs = [&](Index system) {
      return dims[system] > 1 && (std::ranges::find(list, system) != list.end()) == of_listed;
    };
    Index total = 1;
    for (Index system = 0; system < std::ssize(dims); ++system) {
      total *= belongs(system) ? dims[system] : 1;
    }
    const Vector<Index> result = scratch.vector<Index>(total);
    result[0] = 0;
    Index filled = 1;
    Index stride = 1;
    for (Index system = std::ssize(dims); system-- > 0; stride *= dims[system]) {
      if (belongs(system)) {
        for (Index i = filled; i < filled * dims[system]; ++i) {
          result[i] = result[i - filled] + stride;
        }
        filled *= dims[system];
      }
    }
    return result;
  }
};

/// Rows for one task, when each costs `work` elements.
inline Index rows_per_task(Index work) { return divide_up(32768, work); }

template <class T>
struct PartialTrace {
  static void run(const Call& call, Batch<Matrix<const T>> states, Batch<Matrix<T>> results) {
    Scratch scratch(call);
    const Subsystems systems(call, scratch);
    const Vector<Index> kept = systems.listed;
    for (Index item = 0; item < states.count; ++item) {
      if (kept.size * kept.size * systems.others.size < 4096) {
        for (Index i = 0; i < kept.size; ++i) {
          add_row(systems, states[item], i, results[item].row(i));
        }
        continue;
      }
      const Index tasks = std::clamp<Index>(kept.size * kept.size * systems.others.size / 4096, 1,
                                            4 * call.threads());
      call.parallel_ranges(kept.size, divide_up(kept.size, tasks),
                           [&](const Call& task, Index first, Index count) {
                             Pace pace(task);
                             for (Index i = first; i < first + count; ++i) {
                               pace.spend(kept.size * systems.others.size);
                               add_row(systems, states[item], i, results[item].row(i));
                             }
                           });
    }
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    // Nearly every term has a cache line to itself, and costs as much as a few in sequence.
    needs.work = 4 * static_cast<double>(call.extent(0, 0) * call.extent(1, 0));
    needs.threads = call.extent(0, 0) * call.extent(1, 0) / 4096;
    return accepted;
  }

 private:
  /// Four terms at a time, which keeps many loads in flight.
  static void add_row(const Subsystems& systems, Matrix<const T> state, Index i, Vector<T> out) {
    const Index* kept = systems.listed.data;
    const auto terms = [&](Index t) {
      return state.row(kept[i] + systems.others[t]).from(systems.others[t]);
    };
    fill(out, T{});
    Index t = 0;
    for (; t + 4 <= systems.others.size; t += 4) {
      const std::array rows{terms(t), terms(t + 1), terms(t + 2), terms(t + 3)};
      for (Index j = 0; j < out.size; ++j) {
        const Index at = kept[j] * state.column_stride;
        out[j] += (rows[0].data[at] + rows[1].data[at]) + (rows[2].data[at] + rows[3].data[at]);
      }
    }
    for (; t < systems.others.size; ++t) {
      const Vector<const T> row = terms(t);
      for (Index j = 0; j < out.size; ++j) {
        out[j] += row[kept[j]];
      }
    }
  }
};

/// With the amplitudes arranged as a matrix M of kept by traced indices, the result is M Mᴴ.
template <class Backend, class T>
struct PartialTraceOfKet {
  static void run(const Call& call, Vector<const T> ket, Matrix<T> out) {
    Scratch scratch(call);
    const Subsystems systems(call, scratch);
    const Matrix<T> arranged = scratch.matrix<T>(systems.listed.size, systems.others.size);
    Pace pace(call);
    for (Index i = 0; i < arranged.rows; ++i) {
      pace.spend(arranged.columns);
      for (Index t = 0; t < arranged.columns; ++t) {
        arranged(i, t) = ket[systems.listed[i] + systems.others[t]];
      }
    }
    Backend::multiply(call, Conjugable<T>{arranged}, Conjugable<T>{arranged}.adjoint(), out);
  }

  static Rejection assess(const Call& call, hf_assessment& needs) {
    Backend::template assess<T>(
        call, needs,
        static_cast<double>(call.extent(0, 0)) * static_cast<double>(call.extent(1, 0)));
    needs.scratch_bytes = std::max<Index>(needs.scratch_bytes, 0) +
                          call.extent(0, 0) * Index{sizeof(T) + sizeof(Index)};
    return accepted;
  }
};

template <class T>
struct PartialTranspose {
  static void run(const Call& call, Batch<Matrix<const T>> states, Batch<RowMajor<T>> results) {
    Scratch scratch(call);
    const Subsystems systems(call, scratch);
    const Matrix<const T> first = states[0];
    const Index n = first.rows;
    // What each row and each column adds to an element's place. The listed subsystems' share of an
    // index is exchanged between the two.
    auto* const of_row = scratch.array<Index>(2 * n);
    Index* const of_column = of_row + n;
    for (const Index moved : std::span(systems.listed.data, systems.listed.size)) {
      for (const Index kept : std::span(systems.others.data, systems.others.size)) {
        of_row[moved + kept] = kept * first.row_stride + moved * first.column_stride;
        of_column[moved + kept] = moved * first.row_stride + kept * first.column_stride;
      }
    }
    for (Index item = 0; item < states.count; ++item) {
      const auto copy_rows = [&, from = states[item].data, to = results[item].data](
                                 const Call&, Index top, Index count) {
        for (Index i = top; i < top + count; ++i) {
          gather(from + of_row[i], of_column, n, to + i * n);
        }
      };
      n <= 128 ? copy_rows(call, 0, n) : call.parallel_ranges(n, rows_per_task(n), copy_rows);
    }
  }

 private:
  static void gather(const T* from, const Index* places, Index count, T* to) {
#pragma GCC unroll 8
    for (Index j = 0; j < count; ++j) {
      std::memcpy(static_cast<void*>(to + j), from + places[j], sizeof(T));
    }
  }
};

template <class Backend>
void add_subsystems(Registry& registry) {
  for_each_type(Numbers{}, [&]<class T>() {
    registry.add_kernel<PartialTrace<T>>(
        "hyperfold.partial_trace",
        {"indexed sum", "n*k", "2*n", HF_BACKWARD_STABLE, HF_ORDER_SEQUENTIAL});
    registry.add_kernel<PartialTraceOfKet<Backend, T>>(
        "hyperfold.partial_trace_ket",
        {"gather, then multiply", "n*k", "3*n", HF_CONDITIONALLY_STABLE, HF_ORDER_SEQUENTIAL});
    registry.add_kernel<PartialTranspose<T>>("hyperfold.partial_transpose",
                                             exact("indexed copy", "2*n^2", "4*n"));
  });
}

}  // namespace common
