# A thin front to the CMake presets. The other targets are in scripts/*.mk.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
.DEFAULT_GOAL := all
.PHONY: all demo test test-build sanitize lint format clean

all:
	@scripts/install-packages.sh build
	cmake --preset release
	cmake --build build --target gpupool

demo: all
	build/bin/gpupool usage --demo
	@echo
	build/bin/gpupool plan --demo --gpu-mode mix
	@echo
	build/bin/gpupool size meta-llama/Llama-3.1-8B-Instruct --gpu l4 -- --max-model-len 16384
	@echo
	build/bin/gpupool size Qwen/Qwen3-4B --context-length 8192 --concurrency 4 --demo
	@echo
	build/bin/gpupool recommend --demo

test-build:
	@scripts/install-packages.sh build test
	cmake --preset test
	cmake --build build

test: test-build
	@scripts/install-test-servers.sh
	ctest --test-dir build --output-on-failure -j $(JOBS)

sanitize:
	@scripts/install-packages.sh build test sanitize
	cmake --preset sanitize
	cmake --build build/sanitize --target unit_tests
	ctest --test-dir build/sanitize --output-on-failure -j $(JOBS) -L unit

lint: test-build
	@scripts/install-packages.sh lint
	@scripts/install-test-servers.sh tidy
	scripts/lint.sh

format:
	git ls-files '*.cpp' '*.hpp' | xargs clang-format -i

clean:
	rm -rf build dist

include $(wildcard scripts/*.mk)
