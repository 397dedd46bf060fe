#pragma once

#include <string>
#include <string_view>

#include "doc/parts.hpp"

namespace gpupool::doc {

// The part of a long text that has been read and not yet used. Private to this layer.
class Window {
 public:
  // Bytes that may be read past the end of `text()`, as simdjson needs.
  static constexpr std::size_t padding = 64;

  Window(Source source, std::string name) : source_(std::move(source)), name_(std::move(name)) {}

  [[nodiscard]] std::string_view text() const { return {buffer_.data() + begin_, end_ - begin_}; }
  [[nodiscard]] char* data() { return buffer_.data() + begin_; }
  // Reads until `text()` holds `size` bytes. False when the input ends first.
  bool fill(std::size_t size);
  // Up to and with the line feed that follows `at`; empty at the end of the input.
  [[nodiscard]] std::string_view line_at(std::size_t at);
  void drop(std::size_t size);
  // Throws when one object would be this large.
  void check_object_size(std::size_t size) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int lines_before() const { return lines_before_; }
  // Of a byte of `text()`.
  [[nodiscard]] Location place(std::size_t at) const;

 private:
  Source source_;
  std::string name_;
  std::string buffer_ = std::string(padding, ' ');
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  int lines_before_ = 0;
  bool ended_ = false;
};

void read_json_parts(Window& window, const PartVisitor& visitor, std::size_t batch_bytes);
void read_yaml_parts(Window& window, const PartVisitor& visitor, std::size_t batch_bytes);

}  // namespace gpupool::doc
