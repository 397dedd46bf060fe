.PHONY: sandbox

# A real control plane with simulated GPU nodes, until Ctrl-C.
sandbox:
	@scripts/install-packages.sh build test
	@scripts/install-test-servers.sh
	cmake --preset test
	cmake --build build --target gpupool sandbox
	@build/tests/sandbox
