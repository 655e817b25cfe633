# SPDX-License-Identifier: GPL-2.0
#
# Publishes the bundles and the packages of a tag. Documentation/ci.rst lists the files.
name: Release

on:
  push:
    tags: ['v[0-9]*']

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Check the tag
        run: scripts/release.sh notes "$GITHUB_REF_NAME"

      - name: Build the bundle
        run: |
          mkdir build
          docker build -f Containerfile --output build/bundle .

      - uses: ./
        with:
          mode: guest
          bundle: build/bundle

      - name: Boot the bundle
        run: rdma-loopback run --timeout 600 -- rdma-loopback doctor

      - name: Build the Debian packages, and fetch the bundle's sources
        run: |
          docker run --rm -v "$PWD:/source" -w /source debian:13 bash -euo pipefail -c '
            export DEBIAN_FRONTEND=noninteractive
            sed -i "s/^Types: deb$/& deb-src/" /etc/apt/sources.list.d/debian.sources
            apt-get update
            apt-get -y build-dep ./
            make deb
            mkdir build/debian-sources
            tr " " = <build/bundle/debian-sources |
              env -C build/debian-sources xargs apt-get --download-only --only-source source'

      - name: Build the RPM packages
        run: |
          docker run --rm -v "$PWD:/source" -w /source fedora:latest bash -eu -c '
            dnf -y install dnf5-plugins make rpm-build
            dnf -y builddep rpm/rdma-loopback.spec
            make rpm'

      - run: scripts/release.sh pack build/packed

      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: build/packed

  # Only this job may write to the repository, and it runs nothing that was built.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v6
        with:
          path: build/packed

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          scripts/release.sh join build/release build/packed/*
          scripts/release.sh notes "$GITHUB_REF_NAME" >build/notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file build/notes.md build/release/*
