// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback capture: turns the trace system rdma_loopback_wire into a pcap file. */
#include <err.h>
#include <getopt.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "../guest/cluster.h"
#include "commands.h"
#include "frame.h"
#include "machine.h"
#include "pcap.h"
#include "trace.h"

/* A CPU's latest packet, which waits here for its payload. */
struct pending {
	struct frame frame;
	unsigned long long qp, time;
	bool open;
};

static FILE *output;
static struct pending *pending;
static unsigned int snap_length = FRAME_MAX_PAYLOAD;
static unsigned long long packets, left_out, most_packets = ULLONG_MAX;
static atomic_bool stopping;

static void write_packet(struct pending *packet)
{
	const struct frame *frame = &packet->frame;
	size_t kept = frame->payload <= snap_length ? frame->known :
		      MIN(frame->known, frame->payload_at + snap_length);

	if (packet->open && packets < most_packets) {
		if (pcap_add(output, packet->time, frame, kept))
			packets++;
		else if (!left_out++)
			warnx("an InfiniBand port is new: to see its packets, capture again");
	}
	packet->open = false;
}

static unsigned long long number(struct tep_event *event, struct tep_record *record,
				 const char *field)
{
	unsigned long long value = 0;

	tep_get_field_val(NULL, event, field, record, &value, 0);
	return value;
}

static struct in6_addr address(struct tep_event *event, struct tep_record *record,
			       const char *field)
{
	struct in6_addr value;
	int size;

	memcpy(&value, tep_get_field_raw(NULL, event, field, record, &size, 0), sizeof(value));
	return value;
}

static struct route route(struct tep_event *event, struct tep_record *record)
{
	return (struct route){
		.from = address(event, record, "from"),
		.to = address(event, record, "to"),
		.slid = number(event, record, "slid"),
		.dlid = number(event, record, "dlid"),
		.sl = number(event, record, "sl"),
	};
}

static void take_event(struct tep_event *event, struct tep_record *record)
{
	struct pending *packet = &pending[record->cpu];
	struct frame *frame = &packet->frame;
	const void *bytes;
	int size;

	if (!strcmp(event->name, "lb_packet")) {
		write_packet(packet);
		bytes = tep_get_field_raw(NULL, event, "headers", record, &size, 0);
		packet->qp = number(event, record, "qp");
		packet->time = record->ts;
		packet->open = true;
		frame_begin(frame, route(event, record), packet->qp, bytes,
			    MIN(size, FRAME_MAX_HEADERS),
			    MIN(number(event, record, "payload"), FRAME_MAX_PAYLOAD));
	} else if (packet->open) {
		bytes = tep_get_field_raw(NULL, event, "bytes", record, &size, 0);
		if (packet->qp != number(event, record, "qp") ||
		    !frame_add(frame, number(event, record, "offset"), bytes, size))
			write_packet(packet);
	}
	if (frame->known == frame->length || frame->known >= frame->payload_at + snap_length)
		write_packet(packet);
}

static void stop(int signal)
{
	(void)signal;
	stopping = true;
	/* Or traffic could keep a read going for ever. */
	trace_stop();
}

static void drain(void)
{
	struct tep_record record;
	struct tep_event *event;

	while (packets < most_packets && (event = trace_next(&record)))
		take_event(event, &record);
	if (fflush(output) || ferror(output))
		err(EXIT_FAILURE, "cannot write the capture");
}

static const char *read_options(int argc, char **argv)
{
	const char *path = NULL;
	int option;

	while ((option = next_option(&capture_command, argc, argv)) != -1) {
		if (option == 'w')
			path = optarg;
		else if (option == 'c')
			most_packets = number_from(optarg, "a count", 1, INT32_MAX);
		else
			snap_length = number_from(optarg, "a snap length", 0, INT32_MAX);
	}
	if (!path || optind != argc)
		usage_error(&capture_command);
	/* To tcpdump, 0 means all. */
	snap_length = MIN(snap_length ?: FRAME_MAX_PAYLOAD, FRAME_MAX_PAYLOAD);
	return path;
}

static bool has_infiniband_port(void)
{
	bool found = false;
	glob_t files;

	if (glob("/sys/class/infiniband/*", 0, NULL, &files))
		return false;
	for (char **path = files.gl_pathv; *path && !found; path++)
		found = device_is_infiniband(basename(*path));
	globfree(&files);
	return found;
}

static int capture_main(int argc, char **argv)
{
	const char *path = read_options(argc, argv);
	int cpus;

	if (geteuid())
		errx(EXIT_FAILURE, "capture shows every user's data, and must be run as root");
	if (!module_is_loaded())
		errx(EXIT_FAILURE, "rdma_loopback is not loaded: run sudo modprobe rdma_loopback");

	output = strcmp(path, "-") ? fopen(path, "we") : stdout;
	if (!output)
		err(EXIT_FAILURE, "%s", path);
	pcap_begin(output, count_nodes(), has_infiniband_port());

	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, stop);
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	cpus = trace_start(snap_length);
	pending = calloc(cpus, sizeof(*pending));
	if (!pending)
		err(EXIT_FAILURE, "cannot begin");
	warnx("capturing to %s until interrupted", path);
	for (drain(); !stopping && packets < most_packets; drain())
		trace_wait();

	drain();
	for (int cpu = 0; cpu < cpus; cpu++)
		write_packet(&pending[cpu]);
	drain();
	warnx("%llu packets written, %llu events lost", packets, trace_lost_events());
	if (fclose(output))
		err(EXIT_FAILURE, "cannot write the capture");
	return EXIT_SUCCESS;
}

static const struct command_option options[] = {
	{ 'w', "write", "FILE", "the pcap file, or - for standard output", true },
	{ 's', "snap-length", "BYTES", "keep only so much of each packet's payload", true },
	{ 'c', "count", "NUMBER", "stop after so many packets", true },
	{}
};

const struct command capture_command = {
	.name = "capture",
	.synopsis = "capture -w FILE [OPTION...]",
	.summary = "Write the traffic as packets, for Wireshark.",
	.options = options,
	.main = capture_main,
};
