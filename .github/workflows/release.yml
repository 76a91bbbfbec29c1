name: Release
on:
  push:
    tags: [v*]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && cargo +1.95 build --release --locked
      - run: tar -czf "remuda-$GITHUB_REF_NAME-linux-$(uname -m).tar.gz" LICENSE -C target/release remuda
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: remuda-*.tar.gz
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum remuda-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes remuda-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
