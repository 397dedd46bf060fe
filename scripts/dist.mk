.PHONY: install dist docs lint-packaging test-helm3
PREFIX ?= /usr/local

# Lets another checkout, such as the clone that the install test builds, reuse this one's objects.
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR ?= 1

install: all
	cmake --install build --prefix "$(PREFIX)"

dist: all
	@scripts/install-packages.sh dist
	scripts/dist.sh build dist

docs: all
	build/bin/gpupool manual -o markdown >docs/reference.md

lint: lint-packaging
lint-packaging:
	@scripts/install-packages.sh lint
	@scripts/install-test-servers.sh
	scripts/lint-packaging.sh

# Helm 3 and Helm 4 cannot share a folder.
test: test-helm3
test-helm3:
	@scripts/install-test-servers.sh helm3
