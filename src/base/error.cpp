#include "base/error.hpp"

namespace gpupool {

std::string to_string(const Location& where) {
  return where.line > 0 ? where.file + ":" + std::to_string(where.line) : where.file;
}

Error bad_input(const Location& where, std::string_view cause, std::string remedy) {
  const std::string place = where.file.empty() ? "" : to_string(where) + ": ";
  return {ErrorKind::bad_input, place + std::string(cause), std::move(remedy)};
}

}  // namespace gpupool
