# SPDX-License-Identifier: GPL-2.0
#
# Runs "make bench" under KVM on demand, and keeps its tables. See Documentation/ci.rst.
name: Benchmark

on:
  workflow_dispatch:
    inputs:
      runner:
        description: The label of an x86-64 runner that has Docker and KVM
        default: ubuntu-24.04
      memory:
        description: The guest's memory; the largest region needs 12G
        default: 12G
      rounds:
        description: How many times each figure is taken
        default: '5'

permissions:
  contents: read

jobs:
  bench:
    runs-on: ${{ inputs.runner }}
    container:
      image: debian:13
      # For /dev/kvm, and for the mounts and namespaces of mmdebstrap and bubblewrap.
      options: --privileged
    defaults:
      run:
        shell: bash
    steps:
      # Without it the guest would be emulated, and its figures would pass for real ones.
      - name: Check for KVM
        run: |
          if [[ ! -w /dev/kvm ]] || ! grep -qwE 'vmx|svm' /proc/cpuinfo; then
            echo '::error::This runner has no KVM.'
            exit 1
          fi

      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install make
        run: apt-get update && apt-get -y install make

      - name: Run the benchmark
        env:
          MEMORY: ${{ inputs.memory }}
          ROUNDS: ${{ inputs.rounds }}
        run: make bench | tee tables.txt

      - name: Show the tables
        run: printf '~~~\n%s\n~~~\n' "$(<tables.txt)" >>"$GITHUB_STEP_SUMMARY"

      # The samples and the console of a run that failed are of use too.
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: benchmark
          path: build/*/bench
