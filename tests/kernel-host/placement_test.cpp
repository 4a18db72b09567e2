// Placement on this machine, checked with system calls of the test's own.
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <latch>
#include <map>
#include <thread>

#include "platform/platform.hpp"
#include "support.hpp"

namespace {

using enum PlacementPolicy;

constexpr int absent_node = 1000;
constexpr int absent_cpu = 1020;

std::vector<int> affinity() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

int local_node() { return std::max(Topology::detect().nodes.at(0).id, 0); }

/// Containers often deny these calls. Then placement must fail, and say so.
bool can_place() {
  return numa_available() && syscall(SYS_mbind, nullptr, 0, MPOL_DEFAULT, nullptr, 0, 0) == 0 &&
         syscall(SYS_move_pages, 0, 0, nullptr, nullptr, nullptr, 0) == 0;
}

int ask_about(const void* address, int flags) {
  int answer = -1;
  syscall(SYS_get_mempolicy, &answer, nullptr, 0, address, MPOL_F_ADDR | flags);
  return answer;
}

/// Holds `threads` threads in one kernel at once, and returns each worker's affinity.
std::vector<std::vector<int>> worker_affinities(ContextOptions options, Index threads,
                                                int operand_node = unknown_numa_node) {
  static std::function<void(const sdk::Call&)> body;
  struct Gather {
    static void run(const sdk::Call& call, float&) { body(call); }
  };
  std::vector<std::vector<int>> found(threads);
  std::latch everyone(threads);
  body = [&, caller = std::this_thread::get_id()](const sdk::Call& call) {
    REQUIRE(call.threads() == threads);
    call.parallel_for(threads, [&](const sdk::Call&, Index index) {
      if (std::this_thread::get_id() != caller) {
        found[index] = affinity();
      }
      everyone.arrive_and_wait();
    });
  };
  sdk::Registry registry = linked_plugin();
  registry.add_kernel<Gather>("test.gather");
  options.parallel_work_threshold = 0;
  float unused = 0;
  Tensor output(&unused, {});
  output.numa_node = operand_node;
  context_with(registry, std::move(options)).execute("test.gather", {}, {output});
  std::erase(found, std::vector<int>{});
  return found;
}

/// Sets both thread-count variables for as long as it lives. Null unsets one.
class ThreadVariables {
 public:
  ThreadVariables(const char* own, const char* openmp) {
    for (const auto& [name, value] :
         {std::pair("HYPERFOLD_NUM_THREADS", own), {"OMP_NUM_THREADS", openmp}}) {
      const char* previous = std::getenv(name);
      saved_[name] = previous == nullptr ? "" : previous;
      value == nullptr ? unsetenv(name) : setenv(name, value, 1);
    }
  }
  ~ThreadVariables() {
    for (const auto& [name, value] : saved_) {
      value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
    }
  }

 private:
  std::map<std::string, std::string> saved_;
};

Index threads_with(const char* own, const char* openmp, Index requested = 0) {
  const ThreadVariables variables(own, openmp);
  return Context({.cpu_threads = requested}).cpu_threads();
}

}  // namespace

TEST_CASE("cpu_threads = 0 follows the variables, and then the machine") {
  CHECK(threads_with("5", "7") == 5);
  CHECK(threads_with(nullptr, "7,2") == 7);
  CHECK(threads_with("5", "7", 3) == 3);
  CHECK(threads_with("99999999999999999999", nullptr) == threads_with("1000000", nullptr));
  for (const char* unusable : {"", "0", "-3", "many"}) {
    CHECK(threads_with(unusable, "7") == 7);
    CHECK(threads_with(unusable, unusable) == platform::available_cpus());
  }
}

TEST_CASE("the thread count and the topology follow the affinity mask") {
  std::thread([] {
    const int last = affinity().back();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(last, &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(threads_with(nullptr, nullptr) == 1);
    const Topology topology = Topology::detect();
    REQUIRE(topology.nodes.size() == 1);
    CHECK(topology.nodes[0].cpus == std::vector{last});
  }).join();
}

TEST_CASE("memory is claimed for a node only if the kernel agrees") {
  const int node = local_node();
  // Several rounds of the page query, and a last page that is not full.
  HostVector<double> placed(600001, {node});
  CHECK(std::ranges::all_of(placed, [](double value) { return value == 0; }));
  CHECK(placed.requested_numa_id() == node);
  CHECK(placed.placement_guaranteed() == can_place());
  CHECK(placed.tensor().numa_node == placed.effective_numa_id());
  const HostMemoryOptions strict{node, HostNumaAllocationPolicy::Strict};
  if (!can_place()) {
    CHECK(placed.numa_id() == unknown_numa_node);
    check_error(ErrorKind::Backend, "strict placement", [&] { HostVector<float>(1, strict); });
    return;
  }
  for (const double* address : {placed.begin(), placed.end() - 1}) {
    CHECK(ask_about(address, MPOL_F_NODE) == node);
    CHECK(ask_about(address, 0) == MPOL_BIND);
  }
  CHECK(HostVector<float>(0, strict).numa_id() == node);
  CHECK(HostMatrix<float>(3, 3, strict).host_placement().effective_numa_id() == node);
  CHECK(HostScalar<float>(strict).numa_id() == node);
  CHECK(HostLU<float>(3, strict).numa_id() == node);
  CHECK(HostEigen<float>(3, strict).numa_id() == node);
}

TEST_CASE("a node that does not exist is remembered but not claimed, or refused if strict") {
  for (const int node : {absent_node, std::numeric_limits<int>::max()}) {
    const HostMemoryOptions options{node};
    for (const HostPlacement& placement :
         {HostVector<float>(3, options).host_placement(),
          HostMatrix<float>(3, 3, options).host_placement(),
          HostScalar<float>(options).host_placement(), HostLU<float>(3, options).host_placement(),
          HostEigen<float>(3, options).host_placement()}) {
      CHECK(placement.requested_numa_id() == node);
      CHECK(placement.effective_numa_id() == unknown_numa_node);
      CHECK_FALSE(placement.placement_guaranteed());
    }
    CHECK(HostVector<float>(3, options).tensor().numa_node == unknown_numa_node);
    check_error(ErrorKind::Backend, sdk::concat("strict placement on NUMA node ", node),
                [&] { HostLU<float>(3, {node, HostNumaAllocationPolicy::Strict}); });
  }
}

TEST_CASE("numa_policy decides how a context allocates") {
  const auto allocate = [](PlacementPolicy policy, int node) {
    return HostVector<float>(1, Context({.numa_policy = policy}).host_memory(node));
  };
  CHECK_FALSE(allocate(Disabled, local_node()).placement_guaranteed());
  CHECK(allocate(Auto, local_node()).placement_guaranteed() == can_place());
  CHECK_FALSE(allocate(Auto, absent_node).placement_guaranteed());
  check_error(ErrorKind::Backend, "strict placement", [&] { allocate(Strict, absent_node); });
  check_error(ErrorKind::Backend, "strict placement", [] {
    Context({.numa_policy = Strict, .topology = Topology{{{absent_node, affinity()}}}});
  });
  if (can_place()) {
    CHECK(allocate(Strict, local_node()).placement_guaranteed());
  }
}

TEST_CASE("workers run where they are reported to, and the caller's affinity never changes") {
  const std::vector<int> before = affinity();
  const int cpu = before.back();
  // The first CPU is left for the caller, so it need not exist.
  const Topology topology{{{0, {absent_cpu}}, {5, {cpu}}}};
  for (const PlacementPolicy pinning : {Disabled, Auto, Strict}) {
    const ContextOptions options{.cpu_threads = 2, .pinning_policy = pinning, .topology = topology};
    const bool pins = pinning != Disabled;
    const WorkerPlacement worker = Context(options).workers().at(0);
    CHECK(worker.pinned == pins);
    CHECK(worker.effective_numa_id() == (pins ? 5 : unknown_numa_node));
    CHECK(worker_affinities(options, 2).at(0) == (pins ? std::vector{cpu} : before));
    CHECK(affinity() == before);
  }
  CHECK(worker_affinities({.cpu_threads = 2, .topology = Topology{{{0, before}}}}, 2).at(0) ==
        before);
}

TEST_CASE("a routed call runs on its node's workers") {
  const std::vector<int> cpus = affinity();
  const Topology topology{{{0, {absent_cpu, absent_cpu + 1}}, {5, cpus}}};
  const Index threads = std::ssize(cpus);
  CHECK(worker_affinities({.cpu_threads = threads + 2, .topology = topology}, threads, 5) ==
        std::vector(threads - 1, cpus));
  CHECK(affinity() == cpus);
}

TEST_CASE("a worker that cannot be pinned still works under auto, and is refused under strict") {
  const int cpu = affinity().front();
  ContextOptions options{.cpu_threads = 2, .topology = Topology{{{0, {cpu}}, {5, {absent_cpu}}}}};
  const WorkerPlacement worker = Context(options).workers().at(0);
  CHECK(worker.requested_numa_id == 5);
  CHECK(worker.effective_numa_id() == unknown_numa_node);
  CHECK(worker_affinities(options, 2).at(0) == affinity());

  options.pinning_policy = Strict;
  check_error(ErrorKind::Backend, "cannot be confined to CPUs 1020", [&] { Context{options}; });
  // Here the general pool's worker is fine, and only node 5's own is not.
  options.topology =
      Topology{{{0, {absent_cpu + 2}}, {1, {cpu}}, {5, {absent_cpu, absent_cpu + 1}}}};
  check_error(ErrorKind::Backend, "CPUs 1020, 1021", [&] { Context{options}; });
}
