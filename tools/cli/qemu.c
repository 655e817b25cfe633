// SPDX-License-Identifier: GPL-2.0
#include <argz.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/kvm.h>

#include "qemu.h"

static const struct architecture {
	const char *name, *board, *console, *emulated_cpu, *emulated_options;
} architectures[] = {
	/*
	 * With ERMS or FSRM, copies use an instruction that is emulated slowly. The
	 * kernel patches itself as it boots, so init starts the other CPUs. Each would
	 * time its delay loop, for seconds on a busy host: lpj is right for 5 GHz, so that
	 * no delay is too short.
	 */
	{ "x86_64", "q35", "ttyS0", "max,-erms,-fsrm,-la57",
	  "maxcpus=1 noreplace-smp no_timer_check tsc=reliable lpj=20000000" },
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

static const struct architecture *architecture_of(const struct bundle *bundle)
{
	for (const struct architecture *arch = architectures; arch->name; arch++)
		if (!strcmp(bundle->machine, arch->name))
			return arch;
	errx(EXIT_NO_GUEST, "the bundle in %s is for %s, which this tool does not know",
	     bundle->path, bundle->machine);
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

/* On arm64, type 0 asks for 40 address bits, and a host that has fewer refuses it. */
static unsigned long vm_type(int kvm)
{
#ifdef __aarch64__
	int bits = ioctl(kvm, KVM_CHECK_EXTENSION, KVM_CAP_ARM_VM_IPA_SIZE);

	return bits > 0 ? KVM_VM_TYPE_ARM_IPA_SIZE(bits) : 0;
#else
	(void)kvm;
	return 0;
#endif
}

static bool kvm_works(void)
{
	int kvm = cpu_virtualises() ? open("/dev/kvm", O_RDWR) : -1;
	int vm = ioctl(kvm, KVM_CREATE_VM, vm_type(kvm));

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

static void add_files(struct words *command, const struct files *files, const int *servers)
{
	if (files->root_kind == ROOT_IMAGE)
		add_option(command, "-drive", "format=raw,if=virtio,snapshot=on,file=%s",
			   escaped(files->root));
	for (size_t i = 0; i < files->export_count; i++) {
		add_option(command, "-chardev", "socket,id=server%zu,fd=%d", i, dup(servers[i]));
		add_option(command, "-device",
			   "vhost-user-fs-pci,chardev=server%zu,tag=" EXPORT_TAG, i, i);
	}
}

static void add_port(struct words *command, int number, int socket)
{
	add_option(command, "-chardev", "socket,id=port%d,fd=%d", number, dup(socket));
	add_option(command, "-device", "virtserialport,chardev=port%d,nr=%d", number, number);
}

static void add_kernel(struct words *command, const struct guest *guest,
		       const struct architecture *arch, bool kvm)
{
	const struct bundle *bundle = &guest->bundle;
	int unpacked = kvm ? -1 : bundle_unpack_kernel(bundle);

	/* QEMU starts an ELF file at its PVH entry point. */
	if (unpacked >= 0)
		add_option(command, "-kernel", "/proc/self/fd/%d", unpacked);
	else
		add_option(command, "-kernel", "%s/kernel", bundle->path);
	add_option(command, "-initrd", "%s/initramfs", bundle->path);
	add_option(command, "-append", "console=%s " KERNEL_OPTIONS " %s %s %s", arch->console,
		   kvm ? "" : arch->emulated_options, kvm ? "" : bundle_emulated_options(bundle),
		   words_join(&guest->kernel_options, ' '));
}

static void add_machine(struct words *command, const struct guest *guest,
			const struct architecture *arch)
{
	bool kvm = !guest->emulate && guest->bundle.is_native && kvm_works();

	/* The file servers read and write the guest's memory themselves. */
	add_option(command, "-object", "memory-backend-memfd,id=ram,share=on,size=%lluM",
		   guest->memory >> 20);
	add_option(command, "-machine", "%s,memory-backend=ram", arch->board);
	add_option(command, "-accel", kvm ? "kvm" : "tcg");
	add_option(command, "-cpu", "%s", kvm ? "host" : arch->emulated_cpu);
	add_option(command, "-smp", "%ld", guest->cpus);
	add_option(command, "-m", "%lluM", guest->memory >> 20);
	add_option(command, "-nic", "none");
	add_option(command, "-display", "none");
	words_add(command, "-nodefaults");
	words_add(command, "-no-reboot");
	add_kernel(command, guest, arch, kvm);
}

void qemu_become(const struct guest *guest, const int *servers)
{
	const struct architecture *arch = architecture_of(&guest->bundle);
	struct words command = {};

	words_add(&command, "qemu-system-%s", arch->name);
	add_machine(&command, guest, arch);
	add_files(&command, &guest->files, servers);
	add_option(&command, "-chardev", "file,id=console,append=on,path=/proc/self/fd/%d",
		   dup(guest->console));
	add_option(&command, "-serial", "chardev:console");
	add_option(&command, "-device", "virtio-serial-pci,max_ports=%d", TUNNEL_PORT + 1);
	add_port(&command, JOB_PORT, guest->channel);
	add_port(&command, TUNNEL_PORT, guest->tunnels);
	for (size_t i = 0; i < guest->qemu_options.count; i++)
		words_add(&command, "%s", guest->qemu_options.items[i]);

	execvp(command.items[0], command.items);
	/* That is RHEL's only QEMU. */
	if (errno == ENOENT && guest->bundle.is_native)
		execv("/usr/libexec/qemu-kvm", command.items);
	err(EXIT_NO_GUEST, "cannot run %s%s", command.items[0],
	    errno == ENOENT ? ", so install QEMU" : "");
}
