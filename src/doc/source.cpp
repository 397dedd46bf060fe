#include "doc/source.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "doc/tree.hpp"

namespace gpupool::doc {
namespace {

constexpr std::size_t piece_bytes = std::size_t{256} << 10;

Source starting_with(std::string_view first, Source rest) {
  return [first, rest = std::move(rest)]() mutable { return first.empty() ? rest() : std::exchange(first, {}); };
}

class Gunzip {
 public:
  Gunzip(Source packed, std::string name) : packed_(std::move(packed)), name_(std::move(name)) {
    constexpr int gzip_header = 16;
    if (inflateInit2(&stream_, gzip_header + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  std::string_view next() {
    stream_.next_out = reinterpret_cast<Bytef*>(piece_.data());
    stream_.avail_out = piece_bytes;
    while (stream_.avail_out > 0) {
      const bool has_input = refill();
      if (member_ended_ && !has_input) break;
      if (member_ended_) inflateReset(&stream_);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      member_ended_ = status == Z_STREAM_END;
      if (status != Z_OK && !member_ended_) {
        throw bad_input({name_}, has_input ? "is damaged gzip data" : "is cut off: the gzip data ends early",
                        "Copy or save the file again.");
      }
    }
    const std::size_t size = piece_bytes - stream_.avail_out;
    check_ratio(size);
    return {piece_.data(), size};
  }

 private:
  bool refill() {
    if (stream_.avail_in > 0) return true;
    const std::string_view piece = packed_();
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.data()));
    stream_.avail_in = static_cast<uInt>(piece.size());
    bytes_in_ += piece.size();
    return !piece.empty();
  }

  // Even identical pods shrink less than this.
  void check_ratio(std::size_t more) {
    constexpr std::size_t most_ratio = 300;
    bytes_out_ += more;
    if (bytes_out_ <= most_text_bytes || bytes_out_ <= most_ratio * (bytes_in_ - stream_.avail_in)) return;
    throw bad_input({name_}, fmt::format("decompresses past the limit of {} times its size", most_ratio),
                    "Check that it is the right file, or decompress it first.");
  }

  Source packed_;
  std::string name_;
  z_stream stream_{};
  std::string piece_ = std::string(piece_bytes, '\0');
  std::size_t bytes_in_ = 0;
  std::size_t bytes_out_ = 0;
  bool member_ended_ = false;
};

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  int tails = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>((0xff80U >> tails) | (code >> (6 * tails))));
  while (tails-- > 0) text.push_back(static_cast<char>(0x80 | ((code >> (6 * tails)) & 0x3f)));
}

struct Utf16 {
  Source raw;
  std::string name;
  std::size_t high_byte = 0;  // which of a unit's two
  std::string waiting;
  std::string piece;

  std::string_view operator()() {
    piece.clear();
    while (piece.empty()) {
      const std::string_view bytes = raw();
      if (bytes.empty() && waiting.empty()) break;
      if (bytes.empty()) throw bad_input({name}, "is cut off in the middle of a UTF-16 character", "Save it again.");
      waiting += bytes;
      waiting.erase(0, convert());
    }
    return piece;
  }

  [[nodiscard]] char32_t unit_at(std::size_t at) const {
    return static_cast<unsigned char>(waiting[at + high_byte]) * 256U +
           static_cast<unsigned char>(waiting[at + 1 - high_byte]);
  }

  // Returns how many bytes made whole characters.
  std::size_t convert() {
    std::size_t at = 0;
    for (; at + 2 <= waiting.size(); at += 2) {
      char32_t code = unit_at(at);
      if ((code & 0xf800) == 0xd800) {
        if (at + 4 > waiting.size()) break;
        const char32_t low = unit_at(at += 2);
        if (code >= 0xdc00 || (low & 0xfc00) != 0xdc00)
          throw bad_input({name}, "is broken UTF-16", "Save it as UTF-8.");
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
      }
      append_utf8(piece, code);
    }
    return at;
  }
};

}  // namespace

std::string file_label(const std::string& path) { return path == "-" ? "standard input" : path; }

Source file_source(const std::string& path) {
  const auto unreadable = [name = file_label(path)] {
    return bad_input({name}, fmt::format("cannot be read: {}", std::strerror(errno)),
                     "Check the path and its permissions.");
  };
  const std::shared_ptr<std::FILE> file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), [](std::FILE* open) {
    if (open != nullptr && open != stdin) std::fclose(open);
  });
  if (!file) throw unreadable();
  return [file, unreadable, piece = std::make_shared<std::string>(piece_bytes, '\0')] {
    const std::size_t size = std::fread(piece->data(), 1, piece->size(), file.get());
    if (std::ferror(file.get()) != 0) throw unreadable();
    return std::string_view(piece->data(), size);
  };
}

Source text_source(Source raw, const std::string& name) {
  // Held by pointer, since moving a source could move the piece that it has just given.
  const auto held = [](Source source) -> Source {
    return [shared = std::make_shared<Source>(std::move(source))] { return (*shared)(); };
  };
  Source source = held(std::move(raw));
  std::string_view first = source();
  if (first.starts_with("\x1f\x8b")) {
    source = [gunzip = std::make_shared<Gunzip>(starting_with(first, source), name)] { return gunzip->next(); };
    first = source();
  }
  const bool unmarked = first.size() >= 4 && (first[0] == 0) != (first[1] == 0) && (first[0] == 0) == (first[2] == 0) &&
                        (first[1] == 0) == (first[3] == 0);
  if (unmarked || first.starts_with("\xff\xfe") || first.starts_with("\xfe\xff")) {
    const bool big_endian = first[0] == 0 || first.starts_with("\xfe\xff");
    source = held(Utf16{.raw = starting_with(first, source), .name = name, .high_byte = big_endian ? 0U : 1U});
    first = source();
  }
  while (first.starts_with("\xef\xbb\xbf")) first.remove_prefix(3);
  return starting_with(first, source);
}

std::string drain(const Source& source, const std::string& name, std::string text) {
  for (std::string_view piece = source(); !piece.empty(); piece = source()) {
    if (text.size() + piece.size() > most_text_bytes) {
      throw bad_input({name}, fmt::format("is larger than the limit of {} MiB", most_text_bytes >> 20),
                      "Check that it is the right file, or split it.");
    }
    text += piece;
  }
  return text;
}

Source memory_source(std::string bytes) {
  return [bytes = std::move(bytes), at = std::size_t{0}]() mutable {
    const std::string_view piece = std::string_view(bytes).substr(at, piece_bytes);
    at += piece.size();
    return piece;
  };
}

std::string decode_text(std::string bytes, const std::string& name) {
  return drain(text_source(memory_source(std::move(bytes)), name), name);
}

}  // namespace gpupool::doc
