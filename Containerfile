# SPDX-License-Identifier: GPL-2.0
#
# Builds the bundle of "rdma-loopback run" on any system, for its own processor:
#
#	podman build -f Containerfile --output build/bundle .
#
# docker takes the same words if it has buildx, which on Ubuntu is the package docker-buildx.
# "--build-arg MIRROR=..." names a Debian mirror.

ARG BASE=debian:13
FROM $BASE AS build
ARG MIRROR
WORKDIR /source

COPY tests/guest/roots/bundle.list .
RUN if [ -n "$MIRROR" ]; then \
		rm -f /etc/apt/sources.list.d/* && \
		printf 'deb %s trixie main\n' "$MIRROR" >/etc/apt/sources.list; \
	fi && \
	apt-get update && \
	sed "/^#/d; s/amd64/$(dpkg --print-architecture)/g" bundle.list | \
		INITRD=No DEBIAN_FRONTEND=noninteractive xargs apt-get -y --no-install-recommends install

COPY . .
RUN release=$(ls /lib/modules) && export KDIR="/lib/modules/$release/build" && \
	make -j "$(nproc)" all core && \
	case $release in \
	*-amd64) make -C "$KDIR" M="$PWD/tools/guest/retranslate" modules ;; \
	esac && \
	scripts/bundle.sh /bundle "$release" $(find . -name '*.ko')

FROM scratch
COPY --from=build /bundle/ /
