#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <fstream>

#include "message.hpp"
#include "platform/platform.hpp"

// The linker's name for this library's own header.
extern "C" const ElfW(Ehdr) __ehdr_start;  // NOLINT(bugprone-reserved-identifier)

namespace hyperfold::platform {

const int stay_resident_flag = RTLD_NODELETE;

std::string library_fault(const std::filesystem::path& path) {
  using detail::concat;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) {
    return std::filesystem::exists(path, error) ? "is not a regular file" : "is missing";
  }
  if (size == 0) {
    return "is empty";
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    return "cannot be read";
  }
  std::string truncated = concat("is truncated: it ends after ", size, " bytes");

  ElfW(Ehdr) header{};
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return "is not a shared object (a manifest's name must end in .json)";
  }
  if (!file) {
    return truncated;
  }
  const ElfW(Ehdr)& own = __ehdr_start;
  if (header.e_ident[EI_CLASS] != own.e_ident[EI_CLASS] ||
      header.e_ident[EI_DATA] != own.e_ident[EI_DATA] || header.e_machine != own.e_machine) {
    return concat("is built for another architecture: ELF machine ", header.e_machine, ", class ",
                  int{header.e_ident[EI_CLASS]}, "; expected machine ", own.e_machine, ", class ",
                  int{own.e_ident[EI_CLASS]});
  }

  // The loader maps segments without looking at the file's size, and dies of SIGBUS past its end.
  const auto fits = [size](std::uintmax_t offset, std::uintmax_t bytes) {
    return offset <= size && bytes <= size - offset;
  };
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int index = 0; index < header.e_phnum; ++index) {
    ElfW(Phdr) segment{};
    if (!file.read(reinterpret_cast<char*>(&segment), sizeof segment) ||
        !fits(segment.p_offset, segment.p_filesz)) {
      return truncated;
    }
  }
  return fits(header.e_shoff, std::uintmax_t{header.e_shnum} * header.e_shentsize) ? "" : truncated;
}

}  // namespace hyperfold::platform
