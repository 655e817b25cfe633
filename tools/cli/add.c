// SPDX-License-Identifier: GPL-2.0
/* rdma-loopback add: makes a device on this host, in place of the one that its netdev has. */
#include <dirent.h>
#include <err.h>
#include <getopt.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../guest/settings.h"
#include "commands.h"
#include "iproute.h"
#include "machine.h"
#include "profile.h"

#define DEVICES "/sys/class/infiniband"
#define FOLDER_SIZE (NAME_SIZE + 16)

static const struct command_option options[] = {
	{ 'l', "like", "PROFILE|FILE", "behave as that adapter: see 'profiles'", false },
	{ 'n', "netdev", "NETDEV", "the netdev whose addresses it gets (default: lo)", false },
	{}
};

/*
 * A netdev has one RoCE and one iWARP device at most, and any number of InfiniBand ports. Those
 * come last, unless one is called @wanted. The kernel's number for an iWARP device is 4.
 */
static bool find_device(const char *netdev, bool iwarp, const char *wanted, char name[NAME_SIZE])
{
	DIR *devices = opendir(DEVICES);
	struct dirent *entry;
	int best = 0;

	while (devices && (entry = readdir(devices))) {
		const char *device = entry->d_name;
		int rank = !strcmp(device, wanted) ? 3 : device_is_infiniband(device) ? 1 : 2;

		if (rank <= best || !device_is_ours(device) ||
		    strcmp(first_line(DEVICES "/%s/parent", device), netdev) ||
		    (atoi(first_line(DEVICES "/%s/node_type", device)) == 4) != iwarp)
			continue;
		best = rank;
		snprintf(name, NAME_SIZE, "%.*s", NAME_SIZE - 1, device);
	}
	if (devices)
		closedir(devices);
	return best;
}

/* By a process or by one of the kernel's users. QP1 and IPoIB's QP are there without either. */
static bool is_in_use(const char *device)
{
	FILE *list = popen("for of in qp cm_id ctx; do rdma res show $of || exit; done", "re");
	char line[512], name[NAME_SIZE];
	bool used = false;

	while (list && fgets(line, sizeof(line), list))
		if (sscanf(line, "%*s %63[^/ ]", name) == 1 && !strcmp(name, device))
			used |= !strstr(line, " type GSI ") && !strstr(line, "[ib_ipoib]");
	if (!list || pclose(list))
		errx(EXIT_FAILURE, "'rdma resource show', of iproute2, does not tell who uses %s",
		     device);
	return used;
}

static char *folder_of(const char *device, char folder[FOLDER_SIZE])
{
	snprintf(folder, FOLDER_SIZE, "devices/%s", device);
	return folder;
}

/* A folder without a profile is somebody's own work, and stays. */
static void forget_profile(const char *device)
{
	char folder[FOLDER_SIZE];
	const char *profile = first_line(SETTINGS "/%s/profile", folder_of(device, folder));

	if (*profile && strcmp(profile, "none") && !settings_remove(folder))
		err(EXIT_FAILURE, "cannot remove " SETTINGS "/%s", folder);
}

static bool configure(const char *device, const struct words *settings)
{
	char folder[FOLDER_SIZE];
	const char *refused = settings_write_all(folder_of(device, folder), settings);

	if (refused)
		warn("the driver does not take the setting %s", refused);
	return !refused;
}

/* Under a name that no device can have, so that a refusal changes nothing. */
static void try_settings(const struct words *settings)
{
	char trial[NAME_SIZE], folder[FOLDER_SIZE];
	bool taken;

	if (!settings->count)
		return;
	if (access(SETTINGS, F_OK))
		errx(EXIT_FAILURE,
		     "there is no " SETTINGS ": run mount -t configfs none /sys/kernel/config");
	snprintf(trial, sizeof(trial), "%%trial%d", getpid());
	taken = configure(trial, settings);
	settings_remove(folder_of(trial, folder));
	if (!taken)
		exit(EXIT_FAILURE);
}

static bool add_link(char *name, char *netdev)
{
	return iproute("rdma", "link", "add", name, "type", "loopback", "netdev", netdev);
}

static int add_device(char *name, char *netdev, const struct words *settings)
{
	char old[NAME_SIZE] = "", companion[NAME_SIZE];

	if (find_device(netdev, false, name, old) && is_in_use(old))
		errx(EXIT_FAILURE,
		     "the netdev %s has the device %s, which is in use: end its users, or give --netdev another",
		     netdev, old);
	if (strcmp(name, old) && *first_line(DEVICES "/%s/node_type", name))
		errx(EXIT_FAILURE, "there is a device %s already, and not ours on the netdev %s",
		     name, netdev);
	try_settings(settings);

	if (*old && !iproute("rdma", "link", "del", old))
		return EXIT_FAILURE;
	forget_profile(name);
	if (!configure(name, settings) || !add_link(name, netdev)) {
		forget_profile(name);
		if (*old)
			add_link(old, netdev);
		return EXIT_FAILURE;
	}
	if (*old && strcmp(name, old)) {
		forget_profile(old);
		warnx("%s has taken the place of %s", name, old);
	}
	if (settings->count && find_device(netdev, true, "", companion))
		warnx("rdma_cm gives 127.0.0.1 to %s, which has no profile: see 'doctor'",
		      companion);
	return EXIT_SUCCESS;
}

static int add_main(int argc, char **argv)
{
	char *netdev = "lo", *like = NULL;
	static struct words settings;
	struct profile profile;
	int option;

	while ((option = next_option(&add_command, argc, argv)) != -1)
		*(option == 'l' ? &like : &netdev) = optarg;
	if (argc - optind != 1)
		usage_error(&add_command);
	device_name_from(argv[optind]);
	if (like) {
		profile_load(&profile, like);
		profile_fit(&profile);
		profile_settings(&profile, &settings);
	}

	if (geteuid())
		errx(EXIT_FAILURE, "add must be run as root: without that, use run --like");
	if (!module_is_loaded())
		errx(EXIT_FAILURE, "rdma_loopback is not loaded: run modprobe rdma_loopback");
	if (!if_nametoindex(netdev))
		errx(EXIT_FAILURE, "there is no netdev '%s'", netdev);
	return add_device(argv[optind], netdev, &settings);
}

const struct command add_command = {
	.name = "add",
	.synopsis = "add NAME [--like PROFILE|FILE] [--netdev NETDEV]",
	.summary = "Make a device on this host, which may be like an adapter.",
	.options = options,
	.main = add_main,
};
