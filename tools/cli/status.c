// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback status: each QP, its peer, and the request that waits. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../guest/words.h"
#include "../preload/finding.h"
#include "commands.h"
#include "cqs.h"
#include "driver.h"
#include "machine.h"
#include "status.h"
#include "visit.h"

/* In the order of their numbers. */
static struct lb_qp_status *qps;
static size_t qp_count;
static int driver;

static int compare_number(const void *number, const void *qp)
{
	return *(const int *)number - (int)((const struct lb_qp_status *)qp)->qp_num;
}

/* The peer's device, which on a node has the node's name, or NULL if it is ours or unknown. */
static const char *other_device(const struct lb_qp_status *qp)
{
	const struct lb_qp_status *peer = bsearch(&qp->peer_qp_num, qps, qp_count, sizeof(*qps),
						  compare_number);

	return peer && *qp->peer_state.text && strcmp(peer->device, qp->device) ? peer->device :
										  NULL;
}

static const char *process_name(pid_t pid)
{
	return printable((char *)first_line("/proc/%d/comm", pid));
}

static void print_process(FILE *out, pid_t pid)
{
	if (pid)
		fprintf(out, ", pid %d (%s)", pid, process_name(pid));
}

void status_print_qp(FILE *out, const struct lb_qp_status *qp)
{
	fprintf(out, "%s QP %u: %s, %s%s%s", qp->device, qp->qp_num, qp->type.text,
		qp->state.text, qp->flags & LB_QP_IS_STRICT ? ", strict" : "",
		qp->flags & LB_QP_OF_KERNEL ? ", kernel" : "");
	print_process(out, qp->pid);
	if (qp->peer_qp_num) {
		fprintf(out, "\n    peer:    ");
		if (other_device(qp))
			fprintf(out, "%s ", other_device(qp));
		fprintf(out, "QP %u, %s", qp->peer_qp_num,
			*qp->peer_state.text ? qp->peer_state.text : "gone or out of reach");
		print_process(out, qp->peer_pid);
	}
	fprintf(out, "\n    queues:  %u of %u sends, %u of %u %sreceives\n", qp->sends,
		qp->max_sends, qp->receives, qp->max_receives,
		qp->flags & LB_QP_HAS_SRQ ? "shared " : "");
	fprintf(out, "    to poll: %u in the send CQ, %u in the receive CQ\n", qp->send_cq_entries,
		qp->recv_cq_entries);
	cqs_print(out, driver, qp);
	if (!*qp->cause.text)
		return;
	fprintf(out, "    waits:   %s", qp->opcode.text);
	if (!(qp->flags & LB_QP_OF_KERNEL))
		fprintf(out, " with wr_id 0x%llx", qp->wr_id);
	fprintf(out, ", for %.1f s: %s\n", qp->waited_ms / 1000.0, qp->cause.text);
}

static void add_process(struct json_object *object, pid_t pid)
{
	if (!pid)
		return;
	json_number(object, "pid", pid);
	json_text(object, "process", process_name(pid));
}

static struct json_object *qp_to_json(const struct lb_qp_status *qp)
{
	struct json_object *object = json_object_new_object(), *part;

	json_text(object, "device", qp->device);
	json_number(object, "qp", qp->qp_num);
	json_text(object, "type", qp->type.text);
	json_text(object, "state", qp->state.text);
	json_object_object_add(object, "strict",
			       json_object_new_boolean(qp->flags & LB_QP_IS_STRICT));
	add_process(object, qp->pid);
	json_number(object, "sends", qp->sends);
	json_number(object, "max_sends", qp->max_sends);
	json_number(object, "receives", qp->receives);
	json_number(object, "max_receives", qp->max_receives);
	json_number(object, "send_cq_entries", qp->send_cq_entries);
	json_number(object, "recv_cq_entries", qp->recv_cq_entries);
	cqs_add_to_json(driver, qp, object);
	if (qp->peer_qp_num) {
		part = json_add_object(object, "peer");
		json_number(part, "qp", qp->peer_qp_num);
		if (other_device(qp))
			json_text(part, "device", other_device(qp));
		if (*qp->peer_state.text)
			json_text(part, "state", qp->peer_state.text);
		add_process(part, qp->peer_pid);
	}
	if (*qp->cause.text) {
		part = json_add_object(object, "waits");
		json_text(part, "opcode", qp->opcode.text);
		if (!(qp->flags & LB_QP_OF_KERNEL))
			json_wr_id(part, qp->wr_id);
		json_text(part, "cause", qp->cause.text);
		json_number(part, "ms", qp->waited_ms);
	}
	return object;
}

const struct lb_qp_status *status_read_qps(int from, size_t *count)
{
	struct lb_qp_status qp = {};

	driver = from;
	qp_count = 0;
	while (!ioctl(driver, LB_IOCTL_NEXT_QP, &qp)) {
		/* QP1 is on every device, and never waits. */
		if (qp.qp_num == 1)
			continue;
		qps = reallocarray(qps, qp_count + 1, sizeof(qp));
		if (!qps)
			err(EXIT_FAILURE, NULL);
		qps[qp_count++] = qp;
	}
	if (errno != ENOENT)
		err(EXIT_FAILURE, "cannot list the QPs");
	*count = qp_count;
	return qps;
}

static int show_qps(bool json, pid_t pid)
{
	struct json_object *list;
	int shown = 0;

	if (pid && kill(pid, 0) && errno == ESRCH)
		errx(EXIT_FAILURE, "there is no process %d", pid);
	status_read_qps(driver_open(EXIT_FAILURE), &qp_count);
	list = json ? json_object_new_array() : NULL;
	for (size_t i = 0; i < qp_count; i++) {
		if (pid && qps[i].pid != pid)
			continue;
		if (json)
			json_object_array_add(list, qp_to_json(&qps[i]));
		else
			status_print_qp(stdout, &qps[i]);
		shown++;
	}
	if (json ? json_write(STDOUT_FILENO, list) : fflush(stdout))
		err(EXIT_FAILURE, "cannot write");
	if (!json && !shown)
		warnx("there is no QP%s", geteuid() ? " of yours; root sees those of others" : "");
	return EXIT_SUCCESS;
}

static int status_main(int argc, char **argv)
{
	static struct words in_guest;
	pid_t pid = 0, tool = 0;
	int option, guest = -1;
	bool json = false;

	while ((option = next_option(&status_command, argc, argv)) != -1) {
		if (option == 'j')
			json = true;
		else
			tool = number_from(optarg, "a PID", 1, INT32_MAX);
	}
	if (argc - optind > 1)
		usage_error(&status_command);
	if (optind < argc)
		pid = number_from(argv[optind], "a PID", 1, INT32_MAX);
	if (tool || !module_is_loaded())
		guest = visit_connect(tool);
	if (guest < 0)
		return show_qps(json, pid);

	words_add(&in_guest, BUNDLE_TOOL);
	words_add(&in_guest, "status");
	if (json)
		words_add(&in_guest, "--json");
	words_add_all(&in_guest, argv + optind);
	/* Or input that is meant for our caller would be read ahead. */
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	return visit_run(guest, in_guest.items);
}

static const struct command_option options[] = {
	{ 'j', "json", NULL, "print an array of JSON objects", false },
	GUEST_OPTION,
	{}
};

const struct command status_command = {
	.name = "status",
	.synopsis = "status [OPTION...] [PID]",
	.summary = "List the QPs, their peers, and the requests that wait.",
	.options = options,
	.main = status_main,
};
