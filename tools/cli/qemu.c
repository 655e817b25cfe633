// SPDX-License-Identifier: GPL-2.0
#include <argz.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <linux/kvm.h>

#include "../guest/channel.h"
#include "machine.h"
#include "qemu.h"

static const struct architecture {
	const char *name, *board, *console, *emulated_cpu, *emulated_options;
} architectures[] = {
	/*
	 * With ERMS or FSRM, copies use an instruction that is emulated slowly. The
	 * kernel patches itself as it boots, so init starts the other CPUs.
	 */
	{ "x86_64", "q35", "ttyS0", "max,-erms,-fsrm,-la57",
	  "maxcpus=1 noreplace-smp no_timer_check tsc=reliable" },
	/* "max" has SVE and pointer authentication, which are emulated slowly. */
	{ "aarch64", "virt,gic-version=max", "ttyAMA0", "cortex-a72", "" },
	{}
};

/*
 * The guest ends at once, rather than hangs, when its kernel is in trouble. The
 * emulator would translate a library anew at each address that it is loaded at.
 */
#define KERNEL_OPTIONS "quiet mitigations=off panic=-1 oops=panic norandmaps"

#define add_option(list, name, ...) ({			\
	struct words *__words = (list);			\
							\
	words_add(__words, name);			\
	words_add(__words, __VA_ARGS__);		\
})

static const struct architecture *read_bundle(const char *bundle)
{
	char name[16];
	int format;

	if (sscanf(first_line("%s/format", bundle), "%d %15s", &format, name) != 2)
		errx(EXIT_NO_GUEST,
		     "there is no bundle in %s: install rdma-loopback-bundle, or give --bundle the folder that 'make bundle' writes",
		     bundle);
	for (const struct architecture *arch = architectures; arch->name; arch++)
		if (format == BUNDLE_FORMAT && !strcmp(name, arch->name))
			return arch;
	errx(EXIT_NO_GUEST, "the bundle in %s is newer than this tool: use the rdma-loopback in it",
	     bundle);
}

static bool is_native(const struct architecture *arch)
{
	struct utsname host;

	return !uname(&host) && !strcmp(host.machine, arch->name);
}

/* Some hosts without VT-x or AMD-V have a /dev/kvm that runs only kernels made for it. */
static bool cpu_virtualises(void)
{
#ifdef __x86_64__
	FILE *info = fopen("/proc/cpuinfo", "re");
	bool found = false;
	char word[32];

	while (info && !found && fscanf(info, "%31s", word) == 1)
		found = !strcmp(word, "vmx") || !strcmp(word, "svm");
	if (info)
		fclose(info);
	return found;
#else
	return true;
#endif
}

static bool kvm_works(void)
{
	int kvm = cpu_virtualises() ? open("/dev/kvm", O_RDWR) : -1;
	int vm = ioctl(kvm, KVM_CREATE_VM, 0);

	close(vm);
	close(kvm);
	return vm >= 0;
}

/* QEMU's options are separated by commas, and take two for a literal one. */
static char *escaped(const char *path)
{
	char *text = strdup(path);
	size_t size = strlen(path) + 1;

	if (!text || argz_replace(&text, &size, ",", ",,", NULL))
		err(EXIT_NO_GUEST, NULL);
	return text;
}

/* QEMU itself refuses writes to a read-only share, whatever the guest's root does. */
static void add_share(struct words *command, const char *tag, const char *path, bool writable)
{
	add_option(command, "-virtfs",
		   "local,mount_tag=%s,security_model=none,multidevs=remap,readonly=%s,path=%s",
		   tag, writable ? "off" : "on", escaped(path));
}

static void add_files(struct words *command, const struct guest *guest)
{
	char tag[32];

	if (guest->root_is_image)
		add_option(command, "-drive", "format=raw,if=virtio,snapshot=on,file=%s",
			   escaped(guest->root));
	else
		add_share(command, "root", guest->root, false);
	add_share(command, "bundle", guest->bundle, false);
	for (size_t i = 0; i < guest->shares.count; i++) {
		snprintf(tag, sizeof(tag), SHARE_TAG, i);
		add_share(command, tag, guest->shares.items[i], true);
	}
}

static void add_machine(struct words *command, const struct guest *guest,
			const struct architecture *arch)
{
	bool kvm = !guest->emulate && is_native(arch) && kvm_works();
	char *options = NULL;
	size_t size = 0;

	add_option(command, "-machine", "%s", arch->board);
	add_option(command, "-accel", kvm ? "kvm" : "tcg");
	add_option(command, "-cpu", "%s", kvm ? "host" : arch->emulated_cpu);
	add_option(command, "-smp", "%ld", guest->cpus);
	add_option(command, "-m", "%lluM", guest->memory >> 20);
	add_option(command, "-nic", "none");
	add_option(command, "-display", "none");
	words_add(command, "-nodefaults");
	words_add(command, "-no-reboot");

	if (guest->kernel_options.count &&
	    argz_create(guest->kernel_options.items, &options, &size))
		err(EXIT_NO_GUEST, NULL);
	argz_stringify(options, size, ' ');
	add_option(command, "-kernel", "%s/kernel", guest->bundle);
	add_option(command, "-initrd", "%s/initramfs", guest->bundle);
	add_option(command, "-append", "console=%s " KERNEL_OPTIONS " %s %s", arch->console,
		   kvm ? "" : arch->emulated_options, options ?: "");
}

/* In a new process, so nothing needs freeing. */
static void become_qemu(const struct guest *guest, const struct architecture *arch, int channel,
			int console)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct words command = {};

	words_add(&command, "qemu-system-%s", arch->name);
	add_machine(&command, guest, arch);
	add_files(&command, guest);
	add_option(&command, "-chardev", "file,id=console,append=on,path=/proc/self/fd/%d",
		   dup(console));
	add_option(&command, "-serial", "chardev:console");
	add_option(&command, "-chardev", "socket,id=channel,fd=%d", dup(channel));
	add_option(&command, "-device", "virtio-serial-pci,max_ports=2");
	add_option(&command, "-device", "virtserialport,chardev=channel");
	for (size_t i = 0; i < guest->qemu_options.count; i++)
		words_add(&command, "%s", guest->qemu_options.items[i]);

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	execvp(command.items[0], command.items);
	warn("cannot run %s%s", command.items[0], errno == ENOENT ? ", so install QEMU" : "");
}

pid_t qemu_start(const struct guest *guest, int channel, int console)
{
	const struct architecture *arch = read_bundle(guest->bundle);
	pid_t parent = getpid(), pid;

	if (!is_native(arch) && !strcmp(guest->root, "/"))
		errx(EXIT_NO_GUEST,
		     "the bundle in %s is for %s, and cannot run this machine's programs",
		     guest->bundle, arch->name);
	pid = fork();
	if (pid < 0)
		err(EXIT_NO_GUEST, "fork");
	if (pid)
		return pid;

	/* Out of our process group, as its signals are meant for the command. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() == parent)
		become_qemu(guest, arch, channel, console);
	_exit(EXIT_NO_GUEST);
}
