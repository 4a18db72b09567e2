// Unary operations that keep their layout, as one stream of numbers times a pattern of signs.
#include "common/declarations.hpp"
#include "simd/parts.hpp"
#include "unary.hpp"

namespace clifford {
namespace {

template <class T>
struct UnaryKernel {
  struct State : UnaryTable {
    /// The signs of a group of packed items, which fills whole vectors.
    std::vector<T> pattern;

    explicit State(const Call& call) : UnaryTable(call) {
      for (Index item = 0; input.direct && output.direct && item < group_size<T>; ++item) {
        pattern.insert(pattern.end(), signs.begin(), signs.end());
      }
    }
  };

  static Rejection assess(const Call& call, hf_assessment& needs) {
    clifford::assess(unary_request(call.raw().attributes), needs);
    needs.batch_grain = group_size<T>;
    return accepted;
  }

  static void run(const Call& call, Items<const T> x, Items<T> z) {
    const auto& table = call.state<State>();
    const std::span<const T> pattern = table.pattern;
    const bool streams = !pattern.empty() && is_packed(x) && is_packed(z);
    Index item = 0;
    for (; streams && item + group_size<T> <= z.count; item += group_size<T>) {
      const T* source = x[item].data;
      T* target = z[item].data;
      for (std::size_t i = 0; i < pattern.size(); i += group_size<T>) {
        simd::store(target + i, simd::load(source + i) * simd::load(pattern.data() + i));
      }
    }
    for (; item < z.count; ++item) {
      table.apply(x[item], z[item]);
    }
  }
};

}  // namespace

void add_tuned_unary(Registry& registry) {
  registry.add_kernels<UnaryKernel>(Types<float, double>{}, "clifford.unary",
                                    common::exact("streamed signed copy", "k"));
}

}  // namespace clifford
