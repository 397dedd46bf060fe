#include <optional>

#include "kube/protobuf.hpp"
#include "kube/protobuf_fields.hpp"

namespace gpupool::kube {
namespace {

// A reply is these bytes, then an envelope whose field 2 is the object. A list's field 1 is its metadata, 2 an item.
constexpr std::string_view protobuf_magic("k8s\0", 4);
constexpr std::uint64_t most_item_bytes = std::uint64_t{64} << 20;  // etcd stores nothing above a few MiB

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  const char* position = bytes.data();
  try {
    const std::uint64_t value = protozero::decode_varint(&position, bytes.data() + bytes.size());
    bytes.remove_prefix(static_cast<std::size_t>(position - bytes.data()));
    return value;
  } catch (const protozero::end_of_buffer_exception&) {
    return std::nullopt;
  } catch (const protozero::exception&) {
    throw malformed_protobuf();
  }
}

struct FieldHeader {
  std::uint64_t number = 0;
  std::uint64_t size = 0;  // of what follows the header
  bool has_bytes = false;
};

std::optional<FieldHeader> take_field_header(std::string_view& bytes) {
  const std::optional<std::uint64_t> key = take_varint(bytes);
  const std::optional<std::uint64_t> value = key ? take_varint(bytes) : std::nullopt;
  if (!value) return std::nullopt;
  const auto type = static_cast<protozero::pbf_wire_type>(*key & 7);
  const bool has_bytes = type == protozero::pbf_wire_type::length_delimited;
  if (!has_bytes && type != protozero::pbf_wire_type::varint) throw malformed_protobuf();
  return FieldHeader{.number = *key >> 3, .size = has_bytes ? *value : 0, .has_bytes = has_bytes};
}

}  // namespace

Error malformed_protobuf() {
  return {ErrorKind::environment, "the API server's reply is not valid protobuf",
          "Check any proxy in front of the server."};
}

void ListSplitter::take(std::string_view bytes) {
  std::string_view unread = pending_.append(bytes);
  while (!unread.empty() && step(unread)) {
  }
  pending_.erase(0, pending_.size() - unread.size());
}

bool ListSplitter::step(std::string_view& bytes) {
  if (stage_ == Stage::magic) {
    if (bytes.size() < protobuf_magic.size()) return false;
    if (!bytes.starts_with(protobuf_magic)) throw malformed_protobuf();
    bytes.remove_prefix(protobuf_magic.size());
    stage_ = Stage::before_list;
    return true;
  }
  std::string_view rest = bytes;
  const std::optional<FieldHeader> header = take_field_header(rest);
  if (!header) return false;
  if (stage_ == Stage::before_list && header->number == 2 && header->has_bytes) {
    list_left_ = header->size;
    stage_ = list_left_ == 0 ? Stage::after_list : Stage::in_list;
    bytes = rest;
    return true;
  }
  if (header->size > most_item_bytes) throw malformed_protobuf();
  if (header->size > rest.size()) return false;
  const std::string_view content = rest.substr(0, header->size);
  const std::size_t consumed = bytes.size() - rest.size() + content.size();
  bytes.remove_prefix(consumed);
  if (stage_ != Stage::in_list) {
    // Anything else, such as a Status, would read as a list with no items.
    if (header->number == 1) kind_ = bytes_of(content, 2);
    if (header->number == 1 && !kind_.ends_with("List")) throw malformed_protobuf();
    return true;
  }
  if (consumed > list_left_) throw malformed_protobuf();
  list_left_ -= consumed;
  if (list_left_ == 0) stage_ = Stage::after_list;
  if (header->number == 1) {
    const auto metadata = fields_of<4>(content);
    count_.version = metadata[2].bytes;
    next_page_ = metadata[3].bytes;
    if (metadata[4].number != 0) count_.remaining = metadata[4].value;
  } else if (header->number == 2) {
    if (++count_.items == 1) count_.first_item = bytes_of(content, 1);
    on_item_(content);
  }
  return true;
}

std::string decode_status_message(std::string_view reply) {
  if (!reply.starts_with(protobuf_magic)) return {};
  try {
    return std::string(bytes_of(bytes_of(reply.substr(protobuf_magic.size()), 2), 3));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace gpupool::kube
