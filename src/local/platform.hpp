#pragma once

#include <optional>
#include <string>
#include <vector>

#include "local/device.hpp"

// Everything that only Linux offers. Built with -DGPUPOOL_LINUX_CALLS=OFF, as on macOS, these do and find nothing.
namespace gpupool::local::platform {

[[nodiscard]] bool has_linux_calls();
// The path of this program. Needs those calls.
[[nodiscard]] std::string own_program();

// Has the kernel kill this process when `parent` dies.
void die_with_parent(int parent);
// Makes this process the parent of any descendant that loses its own.
void adopt_orphans();
// For a forked copy. The first works everywhere.
void close_descriptors_from(int first);
// Allocations fail once the address space has grown by that much.
void limit_memory_growth(std::size_t bytes);
// For a program that runs long and has many threads: keeps the heap from holding on to what is free.
void keep_heap_small();
void return_free_memory();
// Nothing for a process that has ended, even if nobody has collected it yet.
[[nodiscard]] std::optional<int> parent_of(int pid);
// Parents come before their children.
[[nodiscard]] std::vector<int> descendants_of(int pid);
// From a signal's si_code. The terminal's keys are; kill(2) is not. Safe in a signal handler.
[[nodiscard]] bool was_sent_by_kernel(int signal_code);

// Reclaimable caches count as free.
[[nodiscard]] std::optional<DeviceMemory> system_memory();
[[nodiscard]] bool is_tegra();

}  // namespace gpupool::local::platform
