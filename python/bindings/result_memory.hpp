// Memory for large results. Fresh pages cost more to fault in and clear than most operations take
// to fill them, so the memory of a dropped result is kept for the next one of its size.
//
// The GIL guards all of it.
#pragma once

#include <cstddef>

namespace hyperfold::python {

/// Below this, malloc reuses memory well enough.
inline constexpr std::size_t least_kept_bytes = 128 << 10;

/// Null if there is no memory. The block is malloc's, so it may be given to realloc or free.
void* take_result_memory(std::size_t bytes);

/// Keeps or frees any block of malloc's that holds `bytes`.
void return_result_memory(void* memory, std::size_t bytes);

}  // namespace hyperfold::python
