// Machines that we describe, as a Topology or as the files of /sys and /proc.
#include "message.hpp"
#include "platform/platform.hpp"
#include "scheduling/placement.hpp"
#include "support.hpp"

namespace {

using enum PlacementPolicy;

const Topology one_node{{{0, {0, 1, 2, 3}}}};
const Topology two_nodes{{{0, {0, 1, 2}}, {3, {8, 9}}}};

/// "node:cpus" for each worker, or "-" for one that may run anywhere.
std::string plan(const Topology& topology, Index threads, PlacementPolicy numa,
                 PlacementPolicy pinning) {
  std::vector<std::string> seats;
  for (const WorkerPlacement& worker : detail::plan_workers(topology, threads, numa, pinning)) {
    CHECK(worker.effective_numa_id() == unknown_numa_node);
    seats.push_back(
        worker.requested_cpus.empty()
            ? "-"
            : sdk::concat(worker.requested_numa_id, ":", detail::join(worker.requested_cpus, ",")));
  }
  return detail::join(seats, " ");
}

std::string text_of(const Topology& topology) {
  std::vector<std::string> nodes;
  nodes.reserve(topology.nodes.size());
  for (const NumaNode& node : topology.nodes) {
    nodes.push_back(sdk::concat(node.id, ":", detail::join(node.cpus, ",")));
  }
  return detail::join(nodes, " ");
}

/// How a large addition would run, with its three operands on these nodes.
Explanation route(const Context& context, int a, int b, int out) {
  const auto on = [](int node) {
    Tensor tensor(nullptr, DType::Float32, {1 << 24});
    tensor.numa_node = node;
    return tensor;
  };
  return context.explain(context.operation("hyperfold.add"), {on(a), on(b)}, {on(out)});
}

}  // namespace

TEST_CASE("on one node only a strict policy confines workers") {
  CHECK(plan(one_node, 3, Auto, Auto) == "- -");
  CHECK(plan(one_node, 3, Disabled, Strict) == "0:1 0:2");
  CHECK(plan(one_node, 2, Strict, Auto) == "0:0,1,2,3");
  CHECK(plan(one_node, 1, Strict, Strict).empty());
}

TEST_CASE("on several nodes workers take CPUs node by node") {
  CHECK(plan(two_nodes, 5, Auto, Auto) == "0:1 0:2 3:8 3:9");
  CHECK(plan(two_nodes, 5, Disabled, Auto) == "0:1 0:2 3:8 3:9");
  CHECK(plan(two_nodes, 3, Auto, Disabled) == "- -");
  CHECK(plan(two_nodes, 3, Strict, Disabled) == "- -");
}

TEST_CASE("with more threads than CPUs, auto keeps to nodes and strict refuses") {
  CHECK(plan(two_nodes, 6, Auto, Auto) == "0:0,1,2 0:0,1,2 3:8,9 3:8,9 0:0,1,2");
  CHECK(plan(two_nodes, 6, Disabled, Auto) == "- - - - -");
  check_error(ErrorKind::Backend, "6 threads for 5 CPUs", [] { plan(two_nodes, 6, Auto, Strict); });
}

TEST_CASE("a call goes to the node that all its placed operands are on") {
  const Context context({.cpu_threads = 5, .topology = two_nodes});
  CHECK(route(context, 3, 3, 3).numa_node == 3);
  CHECK(route(context, 3, 3, 3).threads == 2);
  CHECK(route(context, -1, 0, -1).numa_node == 0);
  CHECK(route(context, -1, 0, -1).threads == 3);
  for (const Explanation& general :
       {route(context, -1, -1, -1), route(context, 0, -1, 3), route(context, 7, 7, 7)}) {
    CHECK(general.numa_node == unknown_numa_node);
    CHECK(general.threads == 5);
  }
  CHECK(route(Context({.cpu_threads = 2, .topology = two_nodes}), 0, 0, 0).threads == 2);
  for (const ContextOptions& options :
       {ContextOptions{.numa_policy = Disabled, .topology = two_nodes},
        {.pinning_policy = Disabled, .topology = two_nodes},
        {.topology = one_node}}) {
    CHECK(route(Context(options), 0, 0, 0).numa_node == unknown_numa_node);
  }
}

TEST_CASE("a malformed topology is refused") {
  for (const Topology& topology : std::vector<Topology>{{},
                                                        {{{0, {}}}},
                                                        {{{0, {-1}}}},
                                                        {{{0, {1, 1}}}},
                                                        {{{-2, {0}}}},
                                                        {{{0, {0}}, {0, {1}}}},
                                                        {{{0, {0}}, {1, {0}}}},
                                                        {{{0, {0}}, {-1, {1}}}}}) {
    INFO(text_of(topology));
    check_error(ErrorKind::Value, "topology", [&] { Context({.topology = topology}); });
  }
}

TEST_CASE("the system's topology is cut down to the allowed CPUs") {
  const TemporaryFolder root;
  const auto read = [&](const std::vector<int>& allowed) {
    return text_of(platform::read_topology(root.path, allowed));
  };
  CHECK(read({0, 1}) == "-1:0,1");

  const std::filesystem::path folder = "sys/devices/system/node";
  root.write(folder / "online", "0-1,4\n");
  root.write(folder / "node0/cpulist", "0-1,4-5\n");
  root.write(folder / "node1/cpulist", "\n");  // Memory alone.
  root.write(folder / "node4/cpulist", "2,3,6-7\n");
  CHECK(read({0, 1, 2, 3, 4, 5, 6, 7}) == "0:0,1,4,5 4:2,3,6,7");
  CHECK(read({3, 7}) == "4:3,7");
  CHECK(read({0, 8}) == "-1:0,8");
}

TEST_CASE("the tightest quota of a control group and its ancestors counts, rounded up") {
  const TemporaryFolder root;
  CHECK(platform::cgroup_cpu_quota(root.path) == 0);

  SUBCASE("version 2") {
    root.write("proc/self/cgroup", "0::/pod/app\n");
    root.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    CHECK(platform::cgroup_cpu_quota(root.path) == 0);
    root.write("sys/fs/cgroup/pod/app/cpu.max", "400000 100000\n");
    CHECK(platform::cgroup_cpu_quota(root.path) == 4);
    root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    CHECK(platform::cgroup_cpu_quota(root.path) == 3);
  }
  SUBCASE("version 1, in a container that sees only its own group") {
    root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    CHECK(platform::cgroup_cpu_quota(root.path) == 0);
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    CHECK(platform::cgroup_cpu_quota(root.path) == 1);
  }
}

TEST_CASE("the available CPUs are within the quota") {
  const TemporaryFolder root;
  const Index allowed = platform::available_cpus(root.path);
  root.write("proc/self/cgroup", "0::/\n");
  root.write("sys/fs/cgroup/cpu.max", "100000000 1000\n");
  CHECK(platform::available_cpus(root.path) == allowed);
  root.write("sys/fs/cgroup/cpu.max", "1000 1000\n");
  CHECK(platform::available_cpus(root.path) == 1);
}
