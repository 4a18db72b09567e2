#include "dispatch/budget.hpp"

#include "message.hpp"

namespace hyperfold::detail {
namespace {

std::string need_against(Index need, const char* unit, const char* name, Index limit) {
  return concat(need == INT64_MAX ? "at least " : "", need, " ", unit, " (", name, " is ", limit,
                ")");
}

}  // namespace

void check_limits(const ResourceLimits& limits) {
  if (std::min({limits.warn_lanes, limits.max_lanes, limits.warn_pairs, limits.max_pairs,
                limits.max_scratch_bytes.value_or(0)}) < 0) {
    fail(ErrorKind::Value, "resource_limits holds a negative number; expected 0 or more");
  }
}

std::string describe_excess(const Footprint& needs, const ResourceLimits& limits) {
  std::vector<std::string> parts;
  if (needs.lanes > limits.max_lanes) {
    parts.push_back(need_against(needs.lanes, "lanes", "max_lanes", limits.max_lanes));
  }
  if (needs.pairs > limits.max_pairs) {
    parts.push_back(need_against(needs.pairs, "pairs", "max_pairs", limits.max_pairs));
  }
  if (const Index most = limits.max_scratch_bytes.value_or(INT64_MAX); needs.scratch_bytes > most) {
    parts.push_back(
        need_against(needs.scratch_bytes, "bytes of scratch", "max_scratch_bytes", most));
  }
  return parts.empty() ? "" : "it needs " + join(parts, " and ");
}

std::string describe_warning(const Footprint& needs, const ResourceLimits& limits) {
  std::vector<std::string> parts;
  if (needs.lanes > 0 && needs.lanes >= limits.warn_lanes) {
    parts.push_back(need_against(needs.lanes, "lanes", "warn_lanes", limits.warn_lanes));
  }
  if (needs.pairs > 0 && needs.pairs >= limits.warn_pairs) {
    parts.push_back(need_against(needs.pairs, "pairs", "warn_pairs", limits.warn_pairs));
  }
  return parts.empty()
             ? ""
             : concat("it needs ", join(parts, " and "), ", so it may be slow; ", budget_remedy);
}

}  // namespace hyperfold::detail
