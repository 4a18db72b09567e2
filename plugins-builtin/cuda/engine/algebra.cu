// Geometric algebra: each thread adds up one row of a table of terms, for one item.
#include "device/launch.cuh"
#include "routines.hpp"
#include "term_tables.hpp"

namespace gpu {
namespace {

enum class Pass : std::uint8_t { Product, Unary, IntoScratch, FromScratch };

template <class T>
struct Lanes {
  ANYWHERE T& operator[](Index lane) const { return data[lane * stride]; }
  ANYWHERE Lanes after(Index offset) const { return {data + offset, stride}; }

  T* data;
  Index stride;
};

template <class T>
Lanes<T> lanes_of(const View& view) {
  return {static_cast<T*>(view.data), view.strides[view.rank - 1]};
}

/// Neighbouring threads share an item, so they read the same lines and write adjacent lanes.
template <class T>
struct SumTerms {
  Walk<3> walk;
  Lanes<T> x;
  Lanes<T> y;
  Lanes<T> z;
  Pass pass = Pass::Product;
  DeviceTerms table{};
  Index first_item = 0;
  /// A sandwich's inner products, from `first_item` on.
  T* scratch = nullptr;
  Index scratch_lanes = 0;

  ANYWHERE void operator()(Index index) const {
    const Index row = peel(index, table.rows);
    const auto offsets = walk.offsets(first_item + index);
    const Lanes<T> inner{scratch + index * scratch_lanes, 1};
    const Lanes<T> first = pass == Pass::FromScratch ? inner : x.after(offsets[0]);
    const Lanes<T> second = pass == Pass::FromScratch ? x.after(offsets[0]) : y.after(offsets[1]);
    const clifford::Lane end = table.starts[row + 1];
    T sum = 0;
    for (clifford::Lane next = table.starts[row]; next < end; ++next) {
      const clifford::Term term = table.terms[next];
      const T factor = T{term.coefficient} * first[term.first];
      sum = pass == Pass::Unary ? factor : sum + factor * second[term.second];
    }
    (pass == Pass::IntoScratch ? inner : z.after(offsets[2]))[row] = sum;
  }
};

template <class T>
void sum_terms(Job& job, AlgebraForm form) {
  const auto& tables = job.call.state<TermTables>();
  const int last = static_cast<int>(job.call.raw().view_count) - 1;
  const View x = job[0];
  const View y = job[last - 1];
  const View z = job[last];
  SumTerms<T> sums{Walk<3>({x, y, z}, job.count, z.rank - 1), lanes_of<T>(x), lanes_of<T>(y),
                   lanes_of<T>(z)};
  const auto launch = [&](Pass pass, const DeviceTerms& table, Index items) {
    sums.pass = pass;
    sums.table = table;
    launch_each(job, items * table.rows, sums);
  };
  const Index total = sums.walk.count;
  if (form != AlgebraForm::Sandwich) {
    launch(form == AlgebraForm::Unary ? Pass::Unary : Pass::Product, tables.last, total);
    return;
  }
  const Index step = std::min(total, TermTables::items_at_once(tables.inner.rows));
  sums.scratch_lanes = tables.inner.rows;
  sums.scratch = job.array<T>(step * sums.scratch_lanes);
  for (; sums.first_item < total; sums.first_item += step) {
    job.call.check_cancelled();
    const Index items = std::min(step, total - sums.first_item);
    launch(Pass::IntoScratch, tables.inner, items);
    launch(Pass::FromScratch, tables.last, items);
  }
}

}  // namespace

void algebra(Job& job, AlgebraForm form) {
  with_real_type(job[0].dtype, [&]<class T>() { sum_terms<T>(job, form); });
}

}  // namespace gpu
