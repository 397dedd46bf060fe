# A toolchain file for Debian's cross compilers. CROSS_PROCESSOR is aarch64 or x86_64, and CMAKE_SYSROOT is what
# scripts/sysroot.sh made. Tests, and the steps that run the program, go through qemu.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CROSS_PROCESSOR CMAKE_SYSROOT)
set(triplet "${CROSS_PROCESSOR}-linux-gnu")
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR "${CROSS_PROCESSOR}")
set(CMAKE_CXX_COMPILER "${triplet}-g++")
set(CMAKE_CROSSCOMPILING_EMULATOR "qemu-${CROSS_PROCESSOR}" -L "${CMAKE_SYSROOT}")

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR} "${CMAKE_SYSROOT}/usr/lib/${triplet}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig")
