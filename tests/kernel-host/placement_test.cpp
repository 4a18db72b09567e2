#include <sched.h>

#include "platform/platform.hpp"
#include "support.hpp"

TEST_CASE("the available CPUs follow this machine's affinity mask") {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(platform::available_cpus() == 1);
  }).join();
}
