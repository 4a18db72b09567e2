// The CPU's kernels for the elementary functions, comparisons and selection. They are plain loops,
// which the compiler vectorises where it can.
#pragma once

#include "common/declarations.hpp"
#include "common/elementary.hpp"

namespace common {
namespace elementary {

/// Calls `body(first, second, last)` with each item's place in the three views.
template <class Body>
[[gnu::always_inline]] inline void for_each_place(const hf_call& call, const Body& body) {
  const Index count = call.batch_count;
  const Index first = call.views[0].batch_stride;
  const Index second = call.views[call.view_count - 2].batch_stride;
  const Index last = call.views[call.view_count - 1].batch_stride;
  if (first == 1 && second == 1 && last == 1) {
    for (Index item = 0; item < count; ++item) {
      body(item, item, item);
    }
    return;
  }
  for (Index item = 0; item < count; ++item) {
    body(item * first, item * second, item * last);
  }
}

template <class R, Elementary Function>
hf_status run(const hf_call* call) {
  using Out = std::conditional_t<compares(Function), bool, R>;
  const auto* const x = static_cast<const R*>(call->views[0].data);
  const auto* const y = static_cast<const R*>(call->views[call->view_count - 2].data);
  auto* const out = static_cast<Out*>(call->views[call->view_count - 1].data);
  for_each_place(*call, [=](Index i, Index j, Index k) {
    out[k] = static_cast<Out>(evaluate(Function, x[i], y[j]));
  });
  return HF_OK;
}

template <class T>
hf_status copy_where(const hf_call* call) {
  const auto* const x = static_cast<const T*>(call->views[0].data);
  const auto* const is_taken = static_cast<const std::uint8_t*>(call->views[1].data);
  auto* const out = static_cast<T*>(call->views[2].data);
  for_each_place(*call, [=](Index i, Index j, Index k) {
    const T given = x[i];
    const T kept = out[k];
    out[k] = is_taken[j] != 0 ? given : kept;
  });
  return HF_OK;
}

constexpr hf_format format(hf_access access, hf_dtype dtype) {
  return {sizeof(hf_format), HF_ARRAY, access, dtype, HF_STRIDED};
}

}  // namespace elementary

inline void add_elementary(Registry& registry) {
  using elementary::format;
  const auto add = [&](const char* id, std::vector<hf_format> formats,
                       hf_status (*run)(const hf_call*), const Algorithm& algorithm) {
    const auto& kept = registry.keep(std::move(formats));
    registry.add_kernel({.flags = HF_TAKES_BATCHES,
                         .operation = id,
                         .formats = kept.data(),
                         .format_count = kept.size(),
                         .run = run},
                        algorithm);
  };
  for_each_type(Reals{}, [&]<class R>() {
    constexpr auto kernels = []<std::size_t... I>(std::index_sequence<I...>) {
      return std::array{elementary::run<R, static_cast<Elementary>(I)>...};
    }(std::make_index_sequence<elementary_ids.size()>());
    for_each_elementary([&](Elementary function, const char* id) {
      if (function == Elementary::LessEqual) {
        return;  // Compositions call it, so every backend has it; see common/comparisons.hpp.
      }
      std::vector formats(takes_two(function) ? 2 : 1, format(HF_READ, dtype_of<R>));
      formats.push_back(format(HF_WRITE, compares(function) ? hf_dtype{HF_BOOL} : dtype_of<R>));
      add(id, formats, kernels[static_cast<std::size_t>(function)],
          {"C library", "8", "0", HF_BACKWARD_STABLE, HF_ORDER_NOT_APPLICABLE});
    });
  });
  for_each_type(Types<float, double, Complex64, Complex128, std::int32_t, std::int64_t, bool>{},
                [&]<class T>() {
                  add("hyperfold.copy_where",
                      {format(HF_READ, dtype_of<T>), format(HF_READ, HF_BOOL),
                       format(HF_READ_WRITE, dtype_of<T>)},
                      elementary::copy_where<T>, exact("plain loop", "1"));
                });
}

}  // namespace common
