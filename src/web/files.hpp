// The page's files, built into the program from data/.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace gpupool::web {

struct File {
  std::string path;
  std::string content_type;
  std::string text;
};
// All that the page of `serve` fetches, beside the documents under /api/v1/.
[[nodiscard]] std::vector<File> live_page_files();

// A module of data/ after all that it imports, as one module. So their top-level names must differ.
[[nodiscard]] std::string script_from(std::string_view entry);
// The styles that every page has, and then these files of data/.
[[nodiscard]] std::string styles_with(std::initializer_list<std::string_view> more);

}  // namespace gpupool::web
