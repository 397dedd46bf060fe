#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpupool {

// The bytes of a file; "-" is standard input. Throws when it cannot be read or holds more than `most_bytes`.
[[nodiscard]] std::string read_file(const std::string& path, std::size_t most_bytes = std::size_t{256} << 20);

// Writes the file whole or not at all, and makes its folders.
void write_file(const std::string& path, std::string_view bytes);

// Nothing when unset, which is not the same as empty.
[[nodiscard]] std::optional<std::string> environment_variable(const std::string& name);

}  // namespace gpupool
