#include "report/html.hpp"

#include "base/text.hpp"

namespace gpupool::report {

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    const char* entity = c == '&'    ? "&amp;"
                         : c == '<'  ? "&lt;"
                         : c == '>'  ? "&gt;"
                         : c == '"'  ? "&quot;"
                         : c == '\'' ? "&#39;"
                                     : nullptr;
    escaped += entity != nullptr ? std::string_view(entity) : std::string_view(&c, 1);
  }
  return escaped;
}

}  // namespace gpupool::report
