#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "doc/json.hpp"

namespace gpupool::doc {

// The text of one document, with its "---" line and its comments. Points into the stream.
struct Piece {
  std::string_view text;
  Value document;  // absent for a piece that holds only comments
  bool is_json = false;
};
// Joined, they are the stream's whole text.
[[nodiscard]] std::vector<Piece> pieces_of(const Stream& stream);

// One document's text, changed only where it must be to read as `wanted`: comments, order, quoting and line ends stay.
// An alias is written out where it can no longer equal its anchor. The result is read again to be sure; where no edit
// gives `wanted`, this throws bad input at `where`.
[[nodiscard]] std::string edited(std::string text, const Json& wanted, const Location& where);

}  // namespace gpupool::doc
