name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  build:
    runs-on: ${{ matrix.runner }}
    # An archive needs a C library about as new as the one it was built on, so Linux builds on the oldest we support.
    container: ${{ matrix.container }}
    strategy:
      matrix:
        include:
          - {platform: linux-amd64, runner: ubuntu-24.04, container: "debian:12"}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm, container: "debian:12"}
          - {platform: darwin-amd64, runner: macos-15-intel}
          - {platform: darwin-arm64, runner: macos-15}
    steps:
      - if: runner.os == 'Linux'
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - if: runner.os == 'macOS'
        run: grep -hv '^#' scripts/packages/homebrew-*.txt | xargs brew install
      - run: make dist
      - name: Check that the archive runs and has the tag's version
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          name="gpupool-${GITHUB_REF_NAME#v}-$PLATFORM"
          tar -xzf "dist/$name.tar.gz" -C "$RUNNER_TEMP"
          ln -s "$RUNNER_TEMP/$name/bin/kubectl-gpupool" "$RUNNER_TEMP/"
          "$RUNNER_TEMP/kubectl-gpupool" plan --demo --gpu-mode mix
      - if: runner.os == 'Linux'
        run: apt-get install -y ./dist/*.deb && gpupool usage --demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: |
            dist/*.tar.gz
            dist/*.deb

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: scripts/index-release.sh dist "${GITHUB_REF_NAME#v}"
        env:
          GPUPOOL_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
