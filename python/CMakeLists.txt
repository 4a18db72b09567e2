include(FindHeaders)
hyperfold_find_dlpack()
execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 3 CONFIG REQUIRED HINTS "${pybind11_hint}")

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_include_directories(_core SYSTEM PRIVATE ${HYPERFOLD_DLPACK_INCLUDE_DIR})
target_link_libraries(_core PRIVATE hyperfold-host-internals Python::NumPy)
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")

# A wheel's install prefix is the package folder, which so holds a whole CMake installation.
install(TARGETS _core LIBRARY DESTINATION .)
