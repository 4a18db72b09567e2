#include <algorithm>
#include <cstdlib>
#include <hyperfold/context.hpp>
#include <sstream>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace hyperfold {
namespace {

using Features = std::vector<std::pair<std::string, bool>>;

Features detect() {
#if defined(__x86_64__)
  // The built-in also checks that the operating system saves the wider registers.
  const bool avx = __builtin_cpu_supports("avx");
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  return {{"avx", avx},
          {"avx2", __builtin_cpu_supports("avx2")},
          {"avx512bf16", __builtin_cpu_supports("avx512bf16")},
          {"avx512bw", __builtin_cpu_supports("avx512bw")},
          {"avx512dq", __builtin_cpu_supports("avx512dq")},
          {"avx512f", __builtin_cpu_supports("avx512f")},
          {"avx512vl", __builtin_cpu_supports("avx512vl")},
          {"f16c", avx && (ecx & bit_F16C) != 0},
          {"fma", __builtin_cpu_supports("fma")},
          {"sse4.2", __builtin_cpu_supports("sse4.2")}};
#elif defined(__aarch64__)
  const unsigned long capabilities = getauxval(AT_HWCAP);
  return {{"neon", (capabilities & HWCAP_ASIMD) != 0}, {"sve", (capabilities & HWCAP_SVE) != 0}};
#else
  return {};
#endif
}

}  // namespace

std::vector<std::string> cpu_features() {
  static const Features detected = detect();
  std::vector<std::string> features;
  for (const auto& [name, present] : detected) {
    if (present) {
      features.push_back(name);
    }
  }
  const char* setting = std::getenv("HYPERFOLD_DISABLE_CPU_FEATURES");
  std::string disabled = setting == nullptr ? "" : setting;
  std::ranges::transform(disabled, disabled.begin(),
                         [](unsigned char c) { return c == ',' ? ' ' : std::tolower(c); });
  std::istringstream words(disabled);
  for (std::string word; words >> word;) {
    std::erase(features, word);
  }
  std::ranges::sort(features);
  return features;
}

}  // namespace hyperfold
