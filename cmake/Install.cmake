# What `cmake --install` lays out, and the .deb made of it. scripts/dist.sh adds the archive.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(documents share/doc/gpupool)

file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
file(CREATE_LINK gpupool "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-gpupool" SYMBOLIC)
configure_file(packaging/helm-plugin.yaml.in helm-plugin/plugin.yaml @ONLY)

if(APPLE)
  # Room for scripts/dist.sh to rename the libraries.
  target_link_options(gpupool PRIVATE -headerpad_max_install_names)
  set_target_properties(gpupool PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
install(TARGETS gpupool RUNTIME DESTINATION bin)
install(FILES "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kubectl-gpupool" DESTINATION bin)
install(PROGRAMS packaging/gpupool-render packaging/kubectl_complete-gpupool DESTINATION bin)
install(DIRECTORY "${PROJECT_BINARY_DIR}/helm-plugin" DESTINATION share/gpupool)
install(DIRECTORY schemas DESTINATION share/gpupool)
install(FILES deploy/chart/alerts.yaml deploy/chart/dashboard.json DESTINATION share/gpupool)
install(DIRECTORY docs DESTINATION ${documents})
install(FILES LICENSE README.md DESTINATION ${documents} OPTIONAL)

list(TRANSFORM CMAKE_CROSSCOMPILING_EMULATOR REPLACE ".+" "\"\\0\"" OUTPUT_VARIABLE emulator)
list(JOIN emulator " " emulator)

# What scripts/dist.sh must know of a build, which may be for another machine.
string(TOLOWER "${CMAKE_SYSTEM_NAME}" os)
string(REPLACE x86_64 amd64 arch "${CMAKE_SYSTEM_PROCESSOR}")
string(REPLACE aarch64 arm64 arch "${arch}")
file(WRITE "${PROJECT_BINARY_DIR}/target.env" "version=${PROJECT_VERSION}\nos=${os}\narch=${arch}
triplet=${CMAKE_LIBRARY_ARCHITECTURE}\nsysroot=\"${CMAKE_SYSROOT}\"\n")

# Installs what the program prints. At install time, since `make` builds nothing but the program.
function(gpupool_install_output arguments destination)
  get_filename_component(name "${destination}" NAME)
  get_filename_component(folder "${destination}" DIRECTORY)
  install(CODE "execute_process(COMMAND ${emulator} \"$<TARGET_FILE:gpupool>\" ${arguments}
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

# The licences of the libraries that are compiled in, where Debian's packages gave them.
foreach(package libcli11-dev libfmt-dev libprotozero-dev libre2-dev libsimdjson-dev libutf8proc-dev libyaml-dev
    nlohmann-json3-dev)
  if(EXISTS "${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright")
    file(REAL_PATH "${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright" licence)
    string(REGEX REPLACE "-dev$" ".txt" name "${package}")
    install(FILES "${licence}" DESTINATION ${documents}/third-party RENAME "${name}")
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
