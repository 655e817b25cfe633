// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <stddef.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>

#include "server.h"

/* virtiofsd raises its limit on descriptors as far as this, and keeps some for itself. */
#define MOST_DESCRIPTORS	1000000
#define OWN_DESCRIPTORS		610
#define FEWEST_DESCRIPTORS	1024

/* From the removal of a folder to a rename, as of Linux 5.19. Older headers lack the last. */
#define LANDLOCK_CHANGES	(LANDLOCK_ACCESS_FS_WRITE_FILE | \
				 ((1 << 14) - LANDLOCK_ACCESS_FS_REMOVE_DIR))

unsigned int server_file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max < FEWEST_DESCRIPTORS)
		errx(EXIT_NO_GUEST, "the limit on open files (ulimit -Hn) must be at least %d",
		     FEWEST_DESCRIPTORS);
	return MIN(limit.rlim_max, MOST_DESCRIPTORS) - OWN_DESCRIPTORS;
}

/*
 * The socket has an abstract name, so nothing is left behind, but anybody could connect.
 * The server accepts once, and there is room for one connection: if ours fits, it is that.
 */
int server_listen(int *client)
{
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	struct sockaddr *address = (struct sockaddr *)&name;
	socklen_t size = sizeof(name);

	*client = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (bind(listener, address, sizeof(name.sun_family)) || listen(listener, 0) ||
	    getsockname(listener, address, &size) || connect(*client, address, size) ||
	    fcntl(*client, F_SETFL, 0))
		err(EXIT_NO_GUEST, "cannot connect to the file server");
	return listener;
}

/* From now on, the system call @number does nothing, and returns minus @error. */
static void disable_call(unsigned int number, unsigned int error)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(EXIT_NO_GUEST, "cannot prepare the file server");
}

/*
 * To make a file in a folder of one of the user's other groups, virtiofsd calls setgroups(),
 * and fails if it may not. It has those groups already.
 */
static void keep_groups(void)
{
	static gid_t groups[NGROUPS_MAX];

	if (setgroups(getgroups(NGROUPS_MAX, groups), groups))
		disable_call(SYS_setgroups, 0);
}

/*
 * Without a sandbox, which takes privilege, virtiofsd trusts the guest's kernel to send no
 * name with a slash. Where this kernel has Landlock, that trust is not needed.
 */
static void confine(const struct export *export)
{
	struct landlock_ruleset_attr rules = { .handled_access_fs = LANDLOCK_CHANGES };
	struct landlock_path_beneath_attr folder = {
		.allowed_access = LANDLOCK_CHANGES,
		.parent_fd = open(export->path, O_PATH | O_CLOEXEC),
	};
	int set = syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);

	if (set < 0)
		return;
	if ((export->kind != EXPORT_READ_ONLY &&
	     syscall(SYS_landlock_add_rule, set, LANDLOCK_RULE_PATH_BENEATH, &folder, 0)) ||
	    syscall(SYS_landlock_restrict_self, set, 0))
		err(EXIT_NO_GUEST, "cannot restrict the server of %s", export->path);
}

/* Whichever of the guest's users makes a file, it can only be the caller's. */
static void squash_owners(struct words *command)
{
	words_add(command, "--translate-uid=squash-guest:0:%u:%u", geteuid(), UINT_MAX);
	words_add(command, "--translate-gid=squash-guest:0:%u:%u", getegid(), UINT_MAX);
}

/*
 * As root, virtiofsd insists on these capabilities, and a container's root may lack some.
 * It also insists on dropping the others. If it may not, it must not learn that it is root.
 */
static void fit_capabilities(struct words *command)
{
	static const char * const names[] = {
		[CAP_CHOWN] = "chown", [CAP_DAC_OVERRIDE] = "dac_override",
		[CAP_FOWNER] = "fowner", [CAP_FSETID] = "fsetid", [CAP_SETGID] = "setgid",
		[CAP_SETUID] = "setuid", [CAP_MKNOD] = "mknod", [CAP_SETFCAP] = "setfcap",
	};
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {};
	struct words changes = {};

	syscall(SYS_capget, &header, held);
	if (!(held->permitted & CAP_TO_MASK(CAP_SETPCAP))) {
		squash_owners(command);
		disable_call(SYS_geteuid, 1);
		return;
	}
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (names[i])
			words_add(&changes, "%c%s", held->permitted & CAP_TO_MASK(i) ? '+' : '-',
				  names[i]);
	words_add(command, "--modcaps=%s", words_join(&changes, ':'));
}

static void add_policy(struct words *command, enum export_kind kind)
{
	if (kind == EXPORT_LIVE) {
		words_add(command, "--cache=never");
		words_add(command, "--allow-mmap");
	} else {
		words_add(command, "--cache=always");
		/* Or one request would take a descriptor for each file of a folder. */
		words_add(command, "--no-readdirplus");
	}
	if (kind == EXPORT_READ_ONLY) {
		words_add(command, "--readonly");
		/* An overlay cannot lie over them. */
		words_add(command, "--no-announce-submounts");
	} else {
		/* Not --posix-acl, with which a file system that has no ACLs refuses everyone. */
		words_add(command, "--xattr");
	}
}

void server_become(const char *bundle, const struct export *export, int listener)
{
	/* The program has a C library of its own, and its folder's name could have a colon. */
	static const char * const start[] = {
		"./ld.so", "--inhibit-cache", "--library-path", ".", "./virtiofsd",
		"--sandbox=none", "--log-level=error",
	};
	struct words command = {};

	for (size_t i = 0; i < sizeof(start) / sizeof(*start); i++)
		words_add(&command, "%s", start[i]);
	words_add(&command, "--shared-dir=%s", export->path);
	words_add(&command, "--fd=%d", dup(listener));
	add_policy(&command, export->kind);

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (!geteuid())
		fit_capabilities(&command);
	else if (export->for_any_user)
		squash_owners(&command);
	keep_groups();
	confine(export);
	if (!chdir(bundle) && !chdir("server"))
		execve(command.items[0], command.items, (char *[]){ NULL });
	err(EXIT_NO_GUEST, "cannot run the file server in %s", bundle);
}
