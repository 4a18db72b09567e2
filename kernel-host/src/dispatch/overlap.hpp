#pragma once

#include <hyperfold/tensor.hpp>

namespace hyperfold::detail {

/// A plane's lowest byte and the one past its highest, from the plane's address.
std::pair<Index, Index> reach(const Tensor& tensor);

/// Whether two tensors share a byte. Exact, except that it answers yes when a bounded search over
/// finely interleaved strides cannot tell.
bool may_overlap(const Tensor& a, const Tensor& b);

/// Whether two elements of a tensor may share a byte. Layouts that no slicing or transposing of a
/// packed array produces count as overlapping.
bool may_overlap_itself(const Tensor& tensor);

}  // namespace hyperfold::detail
