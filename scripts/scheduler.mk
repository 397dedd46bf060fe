# The whole differential test against the real scheduler. `make test` runs its first 24 cases.
CASES ?= 240
.PHONY: test-scheduler

test-scheduler: test-build
	@scripts/install-test-servers.sh
	GPUPOOL_TEST_CASES=$(CASES) build/tests/e2e_scheduler --gtest_filter='Differential.*'
