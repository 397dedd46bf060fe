#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gpupool::doc {

// Bytes as they come: each call gives the next piece, valid until the call after. An empty piece is the end.
using Source = std::function<std::string_view()>;

// "-" is standard input. Throws bad input when the file cannot be read.
[[nodiscard]] Source file_source(const std::string& path);
// The same for bytes in memory.
[[nodiscard]] Source memory_source(std::string bytes);
// What messages call that file.
[[nodiscard]] std::string file_label(const std::string& path);
// Undoes gzip, UTF-16 and a BOM. Every piece of `raw` but its last must hold four bytes or more.
[[nodiscard]] Source text_source(Source raw, const std::string& name);
// All that is left of it, after `text`. Throws past the limit on a file that is held whole.
[[nodiscard]] std::string drain(const Source& source, const std::string& name, std::string text = {});

}  // namespace gpupool::doc
