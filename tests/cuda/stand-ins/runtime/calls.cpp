// What every entry point goes through: the lock, the counts, injected failures and violations.
#include <bit>
#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <string>

#include "../control.h"
#include "runtime.hpp"

namespace stand_in {
namespace {

struct Failure {
  cudaError_t code;
};

struct Ledger {
  // Recursive, so that a simulated kernel may use the control functions.
  std::recursive_mutex mutex;
  std::map<std::string, int64_t, std::less<>> counts;
  std::string violations;
  std::string sabotage;
  const char* call = "";
  int64_t calls_until_failure = 0;
  uintptr_t last_handle = 0x5000'0000;
};

Ledger& ledger = *new Ledger;
thread_local cudaError_t last_error = cudaSuccess;

void record(const char* format, va_list arguments) {
  // One mistake in a loop would otherwise fill the memory with copies of its message.
  constexpr size_t capacity = 1 << 16;
  if (ledger.violations.size() < capacity) {
    char message[256];
    std::vsnprintf(message, sizeof message, format, arguments);
    ledger.violations.append(ledger.violations.empty() ? "" : "\n");
    ledger.violations.append(ledger.call).append(": ").append(message);
  }
}

cudaError_t attempt(const char* name, Body body) {
  const char* outer = std::exchange(ledger.call, name);
  cudaError_t code = cudaSuccess;
  try {
    body();
  } catch (const Failure& failure) {
    code = failure.code;
  } catch (const std::bad_alloc&) {
    code = cudaErrorMemoryAllocation;
  } catch (...) {
    complain("an exception was thrown, which no device can do");
    code = cudaErrorLaunchFailure;
  }
  ledger.call = outer;
  return code;
}

}  // namespace

cudaError_t call(const char* name, Role role, Body body) {
  const std::lock_guard lock(ledger.mutex);
  tally("calls", 1);
  tally(name, 1);
  bool injected = false;
  if (role != Role::infallible && ledger.calls_until_failure > 0) {
    injected = --ledger.calls_until_failure == 0;
  }
  if (injected && role != Role::wait) {
    return role == Role::allocator ? cudaErrorMemoryAllocation : cudaErrorLaunchFailure;
  }
  const cudaError_t code = attempt(name, [&] {
    require_driver();
    body();
  });
  return injected ? cudaErrorLaunchFailure : code;
}

cudaError_t runtime_call(const char* name, Role role, Body body) {
  const cudaError_t code = call(name, role, body);
  if (code != cudaSuccess && code != cudaErrorNotReady) {
    last_error = code;
  }
  return code;
}

void locked(Body body) {
  const std::lock_guard lock(ledger.mutex);
  body();
}

bool run_as(const char* name, Body work) { return attempt(name, work) == cudaSuccess; }

const char* current_call() { return ledger.call; }

void fail(cudaError_t code) { throw Failure{code}; }

void refuse(cudaError_t code, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record(format, arguments);
  va_end(arguments);
  fail(code);
}

void complain(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record(format, arguments);
  va_end(arguments);
}

void tally(std::string_view what, int64_t change) {
  if (const auto found = ledger.counts.find(what); found != ledger.counts.end()) {
    found->second += change;
  } else {
    ledger.counts.emplace(what, change);
  }
}

bool sabotaged(std::string_view fault) { return ledger.sabotage == fault; }

void* new_handle() { return std::bit_cast<void*>(ledger.last_handle += 16); }

}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaGetLastError() {
  call(__func__, Role::infallible, [] {});
  return std::exchange(last_error, cudaSuccess);
}

int64_t stand_in_count(const char* what) {
  const std::lock_guard lock(ledger.mutex);
  const auto found = ledger.counts.find(std::string_view(what ? what : ""));
  return found == ledger.counts.end() ? 0 : found->second;
}

void stand_in_fail_call(int64_t n) {
  const std::lock_guard lock(ledger.mutex);
  ledger.calls_until_failure = n;
}

const char* stand_in_take_violations() {
  thread_local std::string taken;
  const std::lock_guard lock(ledger.mutex);
  taken = std::exchange(ledger.violations, {});
  return taken.c_str();
}

void stand_in_sabotage(const char* fault) {
  const std::lock_guard lock(ledger.mutex);
  ledger.sabotage = fault ? fault : "";
  attempt(__func__, [] {
    require(sabotaged("") || sabotaged("drop-wait") || sabotaged("drop-synchronise") ||
                sabotaged("wrong-device") || sabotaged("drop-conjugate") ||
                sabotaged("stall-jacobi"),
            "no such fault; see control.h");
  });
}
