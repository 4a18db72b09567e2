// Turns a fuzzer's bytes into values that are usually valid, so that it gets past the first checks.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <array>
#include <cstring>
#include <memory>
#include <vector>

/// Owns the memory that it hands out. Each block has its exact size, for AddressSanitizer to guard.
class Choices {
 public:
  Choices(const std::uint8_t* data, std::size_t size) : bytes_(data, size) {}

  /// True for one byte value in 32, and never once the bytes have run out.
  bool rarely() { return byte() >= 248; }
  bool either() { return byte() % 2 == 1; }
  std::uint32_t below(std::uint32_t end) { return byte() % end; }

  template <class T>
  T anything() {
    return bytes_.ConsumeIntegral<T>();
  }

  template <class T>
  T usually(T value) {
    return rarely() ? anything<T>() : value;
  }

  template <class T, std::size_t Count>
  T one_of(const T (&values)[Count]) {
    return values[below(Count)];
  }

  /// Rarely null, or any text.
  template <std::size_t Count>
  const char* text(const char* const (&usual)[Count]) {
    if (!rarely()) {
      return one_of(usual);
    }
    if (either()) {
      return nullptr;
    }
    const std::string value = bytes_.ConsumeRandomLengthString(300);
    return static_cast<char*>(
        std::memcpy(memory(value.size() + 1), value.c_str(), value.size() + 1));
  }

  /// Zeroed.
  void* memory(std::size_t bytes) {
    return blocks_.emplace_back(std::make_unique<std::byte[]>(bytes)).get();
  }

  /// Sized structs, which are rarely shorter or longer than this ABI's, as their size field admits.
  /// `make(index)` gives each. Rarely the table is missing, whatever its count.
  template <class Struct, class Make>
  void fill(const Struct*& table, std::uint64_t& count, std::uint64_t usual, const Make& make) {
    if (rarely() && either()) {
      table = nullptr;
      count = anything<std::uint64_t>();
      return;
    }
    const std::uint32_t size = rarely() ? 4 + below(2 * sizeof(Struct)) : sizeof(Struct);
    auto* first = static_cast<std::byte*>(memory(size * usual));
    for (std::uint64_t index = 0; index < usual; ++index) {
      Struct entry = make(index);
      entry.struct_size = size;
      std::memcpy(first + index * size, &entry, std::min<std::size_t>(size, sizeof entry));
    }
    table = reinterpret_cast<const Struct*>(first);
    count = usual;
  }

 private:
  std::uint8_t byte() { return anything<std::uint8_t>(); }

  FuzzedDataProvider bytes_;
  std::vector<std::unique_ptr<std::byte[]>> blocks_;
};
