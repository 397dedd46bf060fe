# `make bench` runs every program of bench/, and `make bench-NAME` one. NAME_ARGS holds a program's arguments:
#   make bench-reading reading_ARGS='--nodes 100'
#   make bench openb_ARGS=path/to/openb
BENCHMARKS := $(addprefix bench-,$(sort $(basename $(notdir $(wildcard bench/*.cpp)))))
.PHONY: bench bench-setup $(BENCHMARKS)

# One at a time even under -j: they would spoil each other's timings.
bench: bench-setup
	@$(MAKE) --no-print-directory -j1 -o bench-setup $(BENCHMARKS)

bench-setup:
	@scripts/install-packages.sh build test bench
	@scripts/install-test-servers.sh
	cmake --preset test

$(BENCHMARKS): bench-%: bench-setup
	@cmake --build build --target bench_$* >&2
	@build/bench/$* $($*_ARGS)
