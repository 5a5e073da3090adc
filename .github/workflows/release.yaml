# CONTRIBUTING.md lists the variables and the secret that this needs.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
    env:
      VERSION: ${{ github.ref_name }}
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # What is released is built from source, and not from a cache that another run has written.
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      - name: Log in to the registry
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          : "${IMAGE:?set the repository variable IMAGE to REGISTRY/rollbook}"
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
      - run: make dist
      - run: make image
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$VERSION" --draft --verify-tag --generate-notes dist/*.tar.gz dist/SHA256SUMS
