// A program with its own copy of a few host sources, compiled as HYPERFOLD_ENABLE_NUMA=OFF does.
#include "platform/folders.cpp"        // NOLINT(bugprone-suspicious-include)
#include "platform/numa.cpp"           // NOLINT(bugprone-suspicious-include)
#include "scheduling/host_buffer.cpp"  // NOLINT(bugprone-suspicious-include)
#include "support.hpp"

TEST_CASE("without libnuma memory falls back, and a strict request says what is missing") {
  CHECK_FALSE(numa_available());
  const HostVector<float> vector(100, {0});
  CHECK(std::ranges::count(vector, 0) == 100);
  CHECK(vector.requested_numa_id() == 0);
  CHECK(vector.effective_numa_id() == unknown_numa_node);
  check_error(ErrorKind::Backend, "install libnuma-dev",
              [] { HostVector<float>(1, {0, HostNumaAllocationPolicy::Strict}); });
}
