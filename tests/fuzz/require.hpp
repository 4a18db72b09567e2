#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

/// Makes libFuzzer keep the input as a finding.
inline void require(bool condition, const std::string& complaint) {
  if (!condition) {
    std::fprintf(stderr, "%s\n", complaint.c_str());
    std::abort();
  }
}
