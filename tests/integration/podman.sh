#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Containers, started by the words of Documentation/containers.rst.

# shellcheck source=tests/integration/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/integration/lib/manual.sh
. "$LIB/manual.sh"
# shellcheck source=tests/integration/lib/rping.sh
. "$LIB/rping.sh"

readonly CONTAINERS=20
# The manual's commands take the container's name and its image from these.
export name image=localhost/guest

# The guest has no systemd, no network and no registry.  The image is all but empty,
# and each container borrows the guest's programs.
set_up_podman() {
	local root=$SCRATCH/root

	export CONTAINERS_CONF=$SCRATCH/containers.conf
	cat >"$CONTAINERS_CONF" <<-EOF
		[containers]
		netns = "none"
		default_ulimits = []
		volumes = ["/usr:/usr:ro", "/etc:/etc:ro"]
		[network]
		firewall_driver = "none"
		network_config_dir = "$SCRATCH/networks"
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "none"
	EOF
	mkdir "$root"
	cp -P /bin /lib /lib64 /sbin "$root"
	tar -c -C "$root" . | podman import - $image
	defer podman rmi $image
}

remove_all() {
	podman rm --all --force --time 0
	wait_for omits " ns[0-9a-f]+(_eth0)?: " rdma dev show
}

one_container() {
	defer remove_all
	name=job
	example podman-run
	expect_error "FAILED +namespace +it is not attached" podman exec job rdma-loopback doctor
	example podman-attach | tee "$SCRATCH/report"
	grep -q '^ok *memlock' "$SCRATCH/report"
	grep -q '^ok *namespace *it is attached' "$SCRATCH/report"
	expect_error "buffer-changed: QP [0-9]+ \(pid [0-9]{1,2}\)" \
		podman exec job rdma-loopback check reuse_buffer
}

without_the_rule() {
	expect_error "FAILED +nodes +the cgroup forbids.*--device-cgroup-rule 'c 231:[0-9]+ rw'" \
		podman run --rm -v /dev/infiniband:/dev/infiniband $image rdma-loopback doctor
}

# all_listen DEVICE: a listener is copied to each device, and to the newest one last.
all_listen() {
	(($(rdma resource show cm_id | awk "/^link $1\/.*LISTEN .*:7174 /" | wc -l) == CONTAINERS))
}

# All listen on one port at once, and each is then reached by its own client alone.
many_containers() {
	local -A devices servers
	local options=(-a 127.0.0.1 -p 7174 -C 10 -S 1000 -V) pid clients=()

	defer remove_all
	for name in $(seq -f job%g $CONTAINERS); do
		example podman-run
		pid=$(podman inspect -f '{{.State.Pid}}' "$name")
		devices[$name]=$(rdma-loopback attach "$pid")
		RPING_PREFIX="podman exec $name" spawn calm_rping -s "${options[@]}"
		servers[$name]=$!
	done
	wait_for all_listen "${devices[$name]}"
	for name in "${!devices[@]}"; do
		RPING_PREFIX="podman exec $name" spawn calm_rping -c "${options[@]}"
		clients+=($!)
	done
	for pid in "${clients[@]}" "${servers[@]}"; do
		wait "$pid"
	done
	for name in "${!devices[@]}"; do
		expect_eq "$(counter "${devices[$name]}" read_bytes)" 10000
	done
}

# join NAME NETWORK ADDRESS
join() {
	local commands

	name=$1
	commands=$(block podman-run)
	bash -e -c "${commands/--name/--network $2 --ip $3 --name}"
	rdma-loopback attach "$(podman inspect -f '{{.State.Pid}}' "$name")"
}

# pings CLIENT SERVER ADDRESS
pings() {
	local options=(-a "$3" -p 7174 -C 10 -S 1000 -V) server

	RPING_PREFIX="podman exec $2" spawn calm_rping -s "${options[@]}"
	server=$!
	wait_for cm_listening 7174
	RPING_PREFIX="podman exec $1" calm_rping -c "${options[@]}"
	wait $server
}

# The host routes between the networks, so only the driver keeps the stranger out.
two_networks() {
	local control=/sys/kernel/debug/dynamic_debug/control

	defer podman network prune --force
	defer remove_all
	example podman-network
	podman network create --disable-dns --subnet 198.51.100.0/24 other
	join one cluster 192.0.2.2
	join two cluster 192.0.2.3
	join three cluster 192.0.2.4
	join stranger other 198.51.100.2
	pings two one 192.0.2.2
	pings three two 192.0.2.3
	pings one three 192.0.2.4

	echo 'module rdma_loopback +p' >$control
	defer to_file $control echo 'module rdma_loopback -p'
	spawn podman exec one cm_steps 192.0.2.2 7174 listen=1 request >"$SCRATCH/heard"
	wait_for cm_listening 7174
	podman exec stranger bash -c "echo >/dev/udp/192.0.2.2/9"
	spawn podman exec stranger cm_steps 192.0.2.2 7174 resolve route qp connect established
	wait_for prints "$(block podman-path)" dmesg
	expect_eq "$(<"$SCRATCH/heard")" ""
}

if [[ $KERNEL == debug ]]; then
	run_case "podman" skip "the debug kernel lacks overlayfs, seccomp and the device cgroup"
else
	set_up_podman
	run_case "the manual's container" one_container
	run_case "doctor names the rule that a container lacks" without_the_rule
	run_case "containers connect within their network only" two_networks
	CASE_SECONDS=1500 run_case "$CONTAINERS containers at once" many_containers
fi
finish
