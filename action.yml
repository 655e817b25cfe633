# SPDX-License-Identifier: GPL-2.0
name: RDMA loopback device
description: Give a job an RDMA device, in the runner's kernel or in a QEMU guest.

inputs:
  mode:
    description: >-
      "module" loads the driver into the runner's kernel, and "guest" provides
      "rdma-loopback run". "auto" takes the module if that gives what the guest
      has: one device, lo, which serves 127.0.0.1 over RoCE.
    default: auto
  bundle:
    description: >-
      A folder that "make bundle" wrote, for the guest. Without this or "release",
      the bundle comes from the action's own release, or else from the cache, or is
      built with docker or podman.
    default: ''
  release:
    description: >-
      The https address of the folder that has a release's files. The guest's
      bundle is fetched from there, and checked against its SHA256SUMS.
    default: ''

outputs:
  mode:
    description: What the job got, "module" or "guest".
    value: ${{ steps.device.outputs.mode }}
  run:
    description: >-
      What to put before a command that needs the device. It is empty, or
      "rdma-loopback run --".
    value: ${{ steps.device.outputs.run }}

runs:
  using: composite
  steps:
    - id: device
      shell: bash
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_BUNDLE: ${{ inputs.bundle }}
        INPUT_RELEASE: ${{ inputs.release }}
        # The runner clears its own variable for the steps of a composite action.
        ACTION_REPOSITORY: ${{ github.action_repository }}
      # exec makes the runner the script's parent, whose memlock limit it raises.
      # In a container job, github.action_path would be the path on the host.
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh" device

    # Named by commit, or a repository that allows only pinned actions would refuse this one.
    - id: cache
      if: steps.device.outputs.key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.device.outputs.folder }}
        key: ${{ steps.device.outputs.key }}

    - if: steps.device.outputs.key != ''
      shell: bash
      env:
        BUILD_FOLDER: ${{ steps.device.outputs.folder }}
        CACHE_HIT: ${{ steps.cache.outputs.cache-hit }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh" bundle

    # Now, and not at the job's end, so that a job whose tests fail saves it too.
    - if: steps.device.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.device.outputs.folder }}
        key: ${{ steps.device.outputs.key }}
