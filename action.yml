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
      A folder that "make bundle" wrote, for the guest. Without it, one is built
      with docker or podman.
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
      # exec makes the runner the script's parent, whose memlock limit it raises.
      # In a container job, github.action_path would be the path on the host.
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh"
