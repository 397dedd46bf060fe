#pragma once

#include <string>

namespace gpupool::local {

// A function of one of NVIDIA's libraries. Each returns a status, of which 0 is success.
template <class... Parameters>
struct EntryPoint {
  const char* name;
  const char* older_name = nullptr;  // takes the same arguments
};

// One of NVIDIA's libraries, opened at run time so that the program also starts where there is none.
// It is never closed: the drivers leave threads and exit handlers behind.
class Library {
 public:
  // Calling a function that the library lacks gives `missing_status`.
  Library(const char* file_name, int missing_status);

  [[nodiscard]] bool is_open() const { return handle_ != nullptr; }
  [[nodiscard]] const std::string& open_failure() const { return open_failure_; }
  [[nodiscard]] void* symbol(const char* name) const;

  template <class... Parameters, class... Values>
  int call(const EntryPoint<Parameters...>& entry, Values... values) const {
    void* address = symbol(entry.name);
    if (address == nullptr) address = symbol(entry.older_name);
    return address == nullptr ? missing_status_ : reinterpret_cast<int (*)(Parameters...)>(address)(values...);
  }

 private:
  void* handle_;
  int missing_status_;
  std::string open_failure_;
};

}  // namespace gpupool::local
