.PHONY: install dist hardware-check docs lint-packaging test-helm3 test-sarif-schema
PREFIX ?= /usr/local

# Lets another checkout, such as the clone that the install test builds, reuse this one's objects.
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR ?= 1

install: all
	cmake --install build --prefix "$(PREFIX)"

# Another ARCH than this machine's is cross-built: see platforms.mk.
HOST_ARCH := $(subst x86_64,amd64,$(subst aarch64,arm64,$(shell uname -m)))
ARCH = $(HOST_ARCH)
ifeq ($(ARCH),$(HOST_ARCH))
dist: DIST_BUILD = build
dist: all
else
dist: DIST_BUILD = build/$(ARCH)
dist: cross
endif
dist:
	@scripts/install-packages.sh dist
	scripts/dist.sh $(DIST_BUILD) dist

# Builds and installs nothing. GPUPOOL names the program; FLAGS are its flags.
hardware-check:
	@scripts/hardware-check.sh "$(GPUPOOL)" $(FLAGS)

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

test: test-sarif-schema
test-sarif-schema:
	@scripts/install-sarif-schema.sh
