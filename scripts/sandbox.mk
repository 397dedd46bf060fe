.PHONY: sandbox

# A real control plane with simulated GPU nodes, until Ctrl-C.
sandbox:
	@scripts/install-packages.sh build test
	@scripts/install-test-servers.sh
	cmake --preset test
	cmake --build build --target gpupool sandbox
	@build/tests/sandbox

.PHONY: protocol-sweep

# Every interleaving, kill and fault that the ordinary tests only sample.
protocol-sweep: test-build
	@scripts/install-test-servers.sh
	GPUPOOL_LONG_TESTS=1 build/tests/unit_deploy
	GPUPOOL_LONG_TESTS=1 build/tests/e2e_deploy
