// The commands that a visitor of `serve` may run. What a visitor sends names no file and no address.
#pragma once

#include "cli/command.hpp"
#include "serve/site.hpp"

namespace gpupool::cli {

// `arguments` are those of `serve`. It and `catalog` must outlive the result.
void add_visitor_questions(serve::SiteOptions& site, const Arguments& arguments, const MigCatalog& catalog);

}  // namespace gpupool::cli
