// SPDX-License-Identifier: GPL-2.0
/*
 * Two of libtracefs's shortcuts do not serve. tracefs_local_events() reads all the
 * kernel's symbols, which takes seconds, and in 1.8 tracefs_iterate_raw_events()
 * leaks a page for each CPU at each call.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <kbuffer.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <tracefs.h>
#include <unistd.h>

#include "trace.h"

#define SYSTEM		"rdma_loopback_wire"
#define BUFFER_KIB	"8192"
#define NANO		1000000000LL
#define WAIT_MS		500

/* A CPU's events, a page at a time. @event is NULL once that page is used up. */
struct stream {
	int fd;
	void *page;
	struct kbuffer *reader;
	void *event;
};

static struct tracefs_instance *instance;
static struct tep_handle *formats;
/* This is only waited for, and never read. */
static struct pollfd arrivals = { .fd = -1, .events = POLLIN };
static struct stream *streams;
static int cpus;
static atomic_bool recording;
/* From the trace's clock to the calendar's. */
static long long epoch;

static void read_formats(void)
{
	static const char *const files[] = {
		"events/header_page",
		"events/" SYSTEM "/lb_packet/format",
		"events/" SYSTEM "/lb_payload/format",
	};

	formats = tep_alloc();
	if (!formats)
		err(EXIT_FAILURE, "cannot begin");
	for (size_t i = 0; i < sizeof(files) / sizeof(*files); i++) {
		int size;
		char *text = tracefs_instance_file_read(NULL, files[i], &size);

		if (!text)
			errx(EXIT_FAILURE,
			     "tracefs has no %s: run this on the host, with the driver of this release",
			     files[i]);
		if (i ? (int)tep_parse_event(formats, text, size, SYSTEM) :
			tep_parse_header_page(formats, text, size, sizeof(long)))
			errx(EXIT_FAILURE, "cannot understand the trace's %s", files[i]);
		free(text);
	}
	tep_set_long_size(formats, tep_get_header_page_size(formats));
	tep_set_file_bigendian(formats, tep_is_bigendian());
}

/* Ubuntu 22.04 and RHEL 9 lack tep_kbuffer(). */
static struct kbuffer *new_reader(void)
{
	return kbuffer_alloc(tep_get_long_size(formats) == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
			     tep_is_bigendian() ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
}

/* An instance cannot go while a file of it is open. */
static void remove_instance(void)
{
	recording = false;
	close(arrivals.fd);
	while (cpus--)
		close(streams[cpus].fd);
	tracefs_instance_destroy(instance);
	tracefs_instance_free(instance);
}

static void set(const char *file, const char *value)
{
	if (tracefs_instance_file_write(instance, file, value) < 0)
		err(EXIT_FAILURE, "cannot write '%s' to the trace's %s", value, file);
}

static int open_file(const char *file)
{
	int fd = tracefs_instance_file_open(instance, file, O_RDONLY | O_NONBLOCK);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot open the trace's %s", file);
	return fd;
}

static void open_streams(void)
{
	int count = sysconf(_SC_NPROCESSORS_CONF);
	char file[64];

	streams = calloc(count, sizeof(*streams));
	if (!streams)
		err(EXIT_FAILURE, "cannot begin");
	for (; cpus < count; cpus++) {
		struct stream *stream = &streams[cpus];

		stream->page = malloc(getpagesize());
		stream->reader = new_reader();
		if (!stream->page || !stream->reader)
			err(EXIT_FAILURE, "cannot begin");
		snprintf(file, sizeof(file), "per_cpu/cpu%d/trace_pipe_raw", cpus);
		stream->fd = open_file(file);
	}
	arrivals.fd = open_file("trace_pipe");
}

/* An instance of our own leaves other traces alone. */
int trace_start(unsigned int snap_length)
{
	struct timespec calendar, monotonic;
	char text[64];

	read_formats();
	snprintf(text, sizeof(text), "rdma-loopback-%d", getpid());
	instance = tracefs_instance_create(text);
	if (!instance)
		err(EXIT_FAILURE, "cannot make a trace instance");
	atexit(remove_instance);

	set("tracing_on", "0");
	set("trace_clock", "mono");
	set("options/overwrite", "0");
	set("buffer_size_kb", BUFFER_KIB);
	snprintf(text, sizeof(text), "offset < %u", snap_length);
	set("events/" SYSTEM "/lb_payload/filter", text);
	set("events/" SYSTEM "/enable", "1");
	open_streams();
	/* This opens the file that trace_stop() writes to. */
	if (tracefs_trace_on(instance))
		err(EXIT_FAILURE, "cannot start the trace");
	recording = true;

	clock_gettime(CLOCK_REALTIME, &calendar);
	clock_gettime(CLOCK_MONOTONIC, &monotonic);
	epoch = (calendar.tv_sec - monotonic.tv_sec) * NANO + calendar.tv_nsec - monotonic.tv_nsec;
	return cpus;
}

void trace_stop(void)
{
	if (recording)
		tracefs_trace_off(instance);
}

static bool read_page(struct stream *stream)
{
	ssize_t size = read(stream->fd, stream->page, getpagesize());

	/* A CPU that has never been online has no buffer. */
	if (size < 0 && errno != EAGAIN && errno != ENODEV)
		err(EXIT_FAILURE, "cannot read the trace");
	if (size > 0 && !kbuffer_load_subbuffer(stream->reader, stream->page))
		stream->event = kbuffer_read_event(stream->reader, NULL);
	return size > 0;
}

/*
 * A page that has just been read can hold the answer to a request on a CPU that had
 * nothing a moment before. So each CPU with nothing is asked again after each page.
 */
static void read_pages(void)
{
	for (int cpu = 0; cpu < cpus; cpu++)
		if (!streams[cpu].event && read_page(&streams[cpu]))
			cpu = -1;
}

struct tep_event *trace_next(struct tep_record *record)
{
	static struct stream *oldest;
	struct stream *stream;

	if (oldest)
		oldest->event = kbuffer_next_event(oldest->reader, NULL);
	if (!oldest || !oldest->event)
		read_pages();

	oldest = NULL;
	for (stream = streams; stream < streams + cpus; stream++)
		if (stream->event && (!oldest || kbuffer_timestamp(stream->reader) <
						 kbuffer_timestamp(oldest->reader)))
			oldest = stream;
	if (!oldest)
		return NULL;

	*record = (struct tep_record) {
		.ts = kbuffer_timestamp(oldest->reader) + epoch,
		.data = oldest->event,
		.size = kbuffer_event_size(oldest->reader),
		.cpu = oldest - streams,
	};
	return tep_find_event_by_record(formats, record);
}

void trace_wait(void)
{
	poll(&arrivals, 1, WAIT_MS);
}

unsigned long long trace_lost_events(void)
{
	unsigned long long lost = 0;

	for (int cpu = 0; cpu < cpus; cpu++) {
		char file[64], *stats, *line;

		snprintf(file, sizeof(file), "per_cpu/cpu%d/stats", cpu);
		stats = tracefs_instance_file_read(instance, file, NULL);
		line = stats ? strstr(stats, "dropped events:") : NULL;
		if (line)
			lost += strtoull(strchr(line, ':') + 1, NULL, 10);
		free(stats);
	}
	return lost;
}
