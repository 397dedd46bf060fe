# What `cmake --install` lays out, and the .deb made of it. scripts/dist.sh adds the archive.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(documents share/doc/gpupool)

file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
file(CREATE_LINK gpupool "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-gpupool" SYMBOLIC)
configure_file(packaging/helm-plugin.yaml.in helm-plugin/plugin.yaml @ONLY)

set_target_properties(gpupool PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/gpupool")
install(TARGETS gpupool RUNTIME DESTINATION bin)
install(FILES "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-gpupool" DESTINATION bin)
install(PROGRAMS packaging/gpupool-render packaging/kubectl_complete-gpupool DESTINATION bin)
install(DIRECTORY "${PROJECT_BINARY_DIR}/helm-plugin" DESTINATION share/gpupool)
install(DIRECTORY schemas DESTINATION share/gpupool)
install(FILES deploy/chart/alerts.yaml deploy/chart/dashboard.json DESTINATION share/gpupool)
install(DIRECTORY docs DESTINATION ${documents})
install(FILES LICENSE README.md DESTINATION ${documents} OPTIONAL)

# Installs what the program prints. At install time, since `make` builds nothing but the program.
function(gpupool_install_output arguments destination)
  get_filename_component(name "${destination}" NAME)
  get_filename_component(folder "${destination}" DIRECTORY)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:gpupool>\" ${arguments}
    OUTPUT_FILE \"${PROJECT_BINARY_DIR}/printed/${name}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES "${PROJECT_BINARY_DIR}/printed/${name}" DESTINATION "${folder}")
  # Made now, so that `sudo cmake --install` leaves nothing of root's in the build folder.
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/printed")
  file(TOUCH "${PROJECT_BINARY_DIR}/printed/${name}")
endfunction()
gpupool_install_output("completion bash" share/bash-completion/completions/gpupool)
gpupool_install_output("completion zsh" share/zsh/site-functions/_gpupool)
gpupool_install_output("completion fish" share/fish/vendor_completions.d/gpupool.fish)
gpupool_install_output("manual" share/man/man1/gpupool.1)

# The licences of the libraries that are compiled in or bundled, where Debian's packages gave them.
foreach(package libcli11-dev libfmt-dev libmicrohttpd-dev libprotozero-dev libre2-dev libsimdjson-dev libutf8proc-dev
    libyaml-dev nlohmann-json3-dev prometheus-cpp-dev)
  if(EXISTS "/usr/share/doc/${package}/copyright")
    file(REAL_PATH "/usr/share/doc/${package}/copyright" licence)
    string(REGEX REPLACE "-dev$" ".txt" name "${package}")
    install(FILES "${licence}" DESTINATION ${documents}/third-party RENAME "${name}")
  endif()
endforeach()

# simdjson comes only as a shared library whose name differs between distributions, so the archive carries it.
get_target_property(simdjson_type simdjson::simdjson TYPE)
if(simdjson_type STREQUAL "SHARED_LIBRARY")
  install(FILES "$<TARGET_FILE:simdjson::simdjson>" DESTINATION lib/gpupool
    RENAME "$<TARGET_SONAME_FILE_NAME:simdjson::simdjson>" COMPONENT bundled EXCLUDE_FROM_ALL)
endif()
# So it does these two, which few machines have.
foreach(library IN LISTS MICROHTTPD_LINK_LIBRARIES PROMETHEUS_LINK_LIBRARIES)
  if(library MATCHES "\\.so$")
    file(REAL_PATH "${library}" file)
    execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${file}" OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "SONAME +([^\n]+)" soname "${headers}")
    install(FILES "${file}" DESTINATION lib/gpupool RENAME "${CMAKE_MATCH_1}" COMPONENT bundled EXCLUDE_FROM_ALL)
  endif()
endforeach()

# Debian's zsh does not look in /usr/share/zsh/site-functions.
install(FILES "${PROJECT_BINARY_DIR}/printed/_gpupool" DESTINATION share/zsh/vendor-completions
  COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES LICENSE DESTINATION ${documents} RENAME copyright COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};gpupool;program;/;${PROJECT_BINARY_DIR};gpupool;debian;/")
set(CPACK_PACKAGE_CONTACT "The gpupool project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "account for, plan and share GPUs on Kubernetes")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A command and kubectl plugin that installs nothing in the cluster.")
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
