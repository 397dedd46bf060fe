# Runs each fuzzer for FUZZ_SECONDS: make fuzz FUZZ_SECONDS=30 FUZZ_TARGETS='documents splicing'
FUZZ_SECONDS ?= 600
.PHONY: fuzz
fuzz:
	@scripts/install-packages.sh build test sanitize
	scripts/fuzz.sh $(FUZZ_SECONDS) $(FUZZ_TARGETS)
