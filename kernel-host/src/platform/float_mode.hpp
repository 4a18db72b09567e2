#pragma once

#include <cfenv>
#include <cstdint>

namespace hyperfold::platform {

/// Whether this thread rounds to nearest, keeps subnormals and traps nothing. False if unknown.
inline bool has_default_float_mode() {
#if defined(__x86_64__)
  constexpr std::uint32_t flags = 0x3F;
  constexpr std::uint32_t every_trap_masked = 0x1F80;
  return (__builtin_ia32_stmxcsr() & ~flags) == every_trap_masked;
#elif defined(__aarch64__)
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return control == 0;
#else
  return false;
#endif
}

/// Puts the thread in the default floating-point mode for as long as this lives. Every thread of a
/// call then rounds alike, whatever its caller has chosen.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : changed_(!has_default_float_mode()) {
    if (changed_) [[unlikely]] {
      std::fegetenv(&callers_);
      std::fesetenv(FE_DFL_ENV);
    }
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (changed_) [[unlikely]] {
      std::fesetenv(&callers_);
    }
  }

 private:
  bool changed_;
  std::fenv_t callers_;
};

}  // namespace hyperfold::platform
