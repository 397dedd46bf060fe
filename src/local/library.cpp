#include "local/library.hpp"

#include <dlfcn.h>

namespace gpupool::local {

Library::Library(const char* file_name, int missing_status)
    : handle_(dlopen(file_name, RTLD_LAZY | RTLD_LOCAL)), missing_status_(missing_status) {
  if (handle_ == nullptr) open_failure_ = dlerror();
}

void* Library::symbol(const char* name) const {
  return handle_ != nullptr && name != nullptr ? dlsym(handle_, name) : nullptr;
}

}  // namespace gpupool::local
