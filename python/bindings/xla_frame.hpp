// The parts of XLA's stable binary interface for custom calls that the handler reads. Declaring
// them here spares every build a dependency on jaxlib; a test compares them with its header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hyperfold::xla {

/// The oldest version with these layouts. A runtime refuses a handler that claims a newer one.
inline constexpr int major_version = 0;
inline constexpr int minor_version = 1;

inline constexpr int metadata_extension = 1;
inline constexpr int internal_error = 13;

enum class Element : int {  // NOLINT(performance-enum-size): XLA's is an int.
  Bool = 1,
  Int32 = 4,
  Int64 = 5,
  Float16 = 10,
  Float32 = 11,
  Float64 = 12,
  Complex64 = 15,
  BFloat16 = 16,
  Complex128 = 18
};

struct Extension {
  std::size_t size;
  int kind;
  Extension* next;
};

/// Most structures begin with this.
struct Head {
  std::size_t size;
  Extension* extension;
};

struct Version {
  Head head;
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct ErrorArguments {
  Head head;
  const char* message;
  int code;
};

struct Api {
  Head head;
  Version version;
  const void* internal;
  void* (*make_error)(ErrorArguments*);
};

struct Buffer {
  Head head;
  Element element;
  void* data;
  std::int64_t rank;
  const std::int64_t* extents;
};

struct Buffers {
  Head head;
  std::int64_t count;
  const int* kinds;
  const Buffer* const* items;
};

struct Scalar {
  Element element;
  const void* value;
};

struct Attributes {
  Head head;
  std::int64_t count;
  const int* kinds;
  const void* names;
  const Scalar* const* items;
};

struct Frame {
  Head head;
  const Api* api;
  void* context;
  int stage;
  Buffers inputs;
  Buffers outputs;
  Attributes attributes;
};

}  // namespace hyperfold::xla
