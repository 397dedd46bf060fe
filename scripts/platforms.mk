# Other platforms, as far as one Linux machine can show them.
.PHONY: cross cross-setup test-cross test-portable check-libc++ check-darwin
PROCESSOR_amd64 = x86_64
PROCESSOR_arm64 = aarch64
SYSROOT = $(CURDIR)/build/sysroot-$(ARCH)
# The tests' libraries too, so that one sysroot and one build serve both.
CROSS_LIBRARIES = libstdc++-12-dev \
	$(filter-out dpkg-dev,$(shell grep -h -e '-dev$$' scripts/packages/build.txt scripts/packages/test*.txt))

cross-setup:
	@test -n "$(PROCESSOR_$(ARCH))" || { echo "ARCH=$(ARCH) is not known. Give amd64 or arm64." >&2; exit 2; }
	@test $(ARCH) != $(HOST_ARCH) || { echo "$(ARCH) is this machine's own. Give the other as ARCH." >&2; exit 2; }
	@scripts/install-packages.sh build cross-$(ARCH)
	@scripts/sysroot.sh $(ARCH) "$(SYSROOT)" $(CROSS_LIBRARIES)
	cmake --preset test -B build/$(ARCH) --toolchain cmake/Cross.cmake -DCROSS_PROCESSOR=$(PROCESSOR_$(ARCH)) \
		-DCMAKE_SYSROOT="$(SYSROOT)"

cross: cross-setup
	cmake --build build/$(ARCH) --target gpupool

# The unit tests under qemu; then the archive, in a bare root, must answer as this machine's program does.
test-cross: test-build dist
	@scripts/install-test-servers.sh
	cmake --build build/$(ARCH) --target unit_tests
	ctest --test-dir build/$(ARCH) --output-on-failure -j $(JOBS) -L unit
	GPUPOOL_CROSS_BUILD="$(CURDIR)/build/$(ARCH)" build/tests/e2e_packaging --gtest_filter='OtherArchitecture.*'

# What macOS gets: clang, and none of the calls that only Linux has.
test-portable: test-helm3 test-llama test-sarif-schema
	@scripts/install-packages.sh build test sanitize
	@scripts/install-test-servers.sh
	cmake --preset portable
	cmake --build build/portable
	ctest --test-dir build/portable --output-on-failure -j $(JOBS)

check-libc++:
	@scripts/install-packages.sh build test portable
	cmake --preset test
	scripts/compile-for.sh libc++ build

check-darwin:
	@scripts/install-packages.sh build test
	@scripts/install-test-servers.sh zig
	cmake --preset test
	scripts/compile-for.sh darwin build
