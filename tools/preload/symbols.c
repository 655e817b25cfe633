// SPDX-License-Identifier: GPL-2.0
/*
 * Turns a stack into functions, files and lines. The process does this itself, so nobody
 * parses a file, or follows a path, with more rights than the one who runs it.
 */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

/* glibc exports these two only from 2.33 on. */
int __wrap_fstat(int fd, struct stat *status)
{
	return syscall(SYS_newfstatat, fd, "", status, AT_EMPTY_PATH);
}

int __wrap_lstat(const char *path, struct stat *status)
{
	return syscall(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

/* The calls that one return address stands for. */
struct lookup {
	struct calls *calls;
	struct frame frame;
};

/* -ffile-prefix-map leaves paths that start at the repository's folder. */
static void find_in_repository(struct frame *frame)
{
	const char *root = getenv(REPOSITORY_VARIABLE);
	const char *file = frame->line ? frame->file : frame->object;
	static char path[2 * PATH_MAX], real[PATH_MAX];
	size_t length;

	if (!root)
		return;
	length = strlen(root);
	snprintf(path, sizeof(path), "%s/%s", *file == '/' ? "" : root, file);
	if (realpath(path, real) && !strncmp(real, root, length) && real[length] == '/' &&
	    strlen(real + length + 1) < sizeof(frame->in_repository))
		memcpy(frame->in_repository, real + length + 1, strlen(real + length));
}

/* The inline functions of libibverbs would hide the program's own line. */
static void add_frame(struct lookup *lookup)
{
	struct calls *calls = lookup->calls;

	if (calls->count == MAX_FRAMES || strstr(lookup->frame.file, "infiniband/verbs.h"))
		return;
	calls->frames[calls->count] = lookup->frame;
	find_in_repository(&calls->frames[calls->count++]);
}

/* It comes with gcc, but not every distribution packs it. */
#ifdef HAVE_BACKTRACE
#include <backtrace.h>

struct reader {
	struct reader *next;
	struct backtrace_state *state;
	char path[];
};

/*
 * libbacktrace would read every library that is loaded, which takes seconds. So it gets a
 * state for each file that we need, in which that file is the program, and is at address 0.
 */
int __wrap_dl_iterate_phdr(int (*each)(struct dl_phdr_info *, size_t, void *), void *data)
{
	struct dl_phdr_info program = { .dlpi_name = "" };

	return each(&program, sizeof(program), data);
}

static void ignore(void *data, const char *message, int error)
{
}

static struct backtrace_state *state_of(const char *path)
{
	static struct reader *readers;
	struct reader *reader;

	for (reader = readers; reader; reader = reader->next)
		if (!strcmp(reader->path, path))
			return reader->state;
	reader = allocate(sizeof(*reader) + strlen(path) + 1);
	memcpy(reader->path, path, strlen(path));
	/* For a file that is gone, it would read the program instead. */
	if (!access(path, R_OK))
		reader->state = backtrace_create_state(reader->path, false, ignore, NULL);
	reader->next = readers;
	readers = reader;
	return reader->state;
}

static void set_function(struct frame *frame, const char *name)
{
	char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
	char *plain = NULL;

	demangle = dlsym(RTLD_DEFAULT, "__cxa_demangle");
	if (name && demangle && !strncmp(name, "_Z", 2))
		plain = demangle(name, NULL, NULL, NULL);
	SET(frame->function, plain ?: name ?: "");
	free(plain);
}

static void take_symbol(void *data, uintptr_t pc, const char *name, uintptr_t start, uintptr_t size)
{
	set_function(&((struct lookup *)data)->frame, name);
}

static int take_line(void *data, uintptr_t pc, const char *file, int line, const char *function)
{
	struct lookup *lookup = data;

	if (!file || line <= 0)
		return 0;
	if (function)
		set_function(&lookup->frame, function);
	SET(lookup->frame.file, file);
	lookup->frame.line = line;
	add_frame(lookup);
	return 0;
}

static void read_file(const char *path, struct lookup *lookup)
{
	struct backtrace_state *state = state_of(path);

	if (!state)
		return;
	backtrace_syminfo(state, lookup->frame.address, take_symbol, ignore, lookup);
	backtrace_pcinfo(state, lookup->frame.address, take_line, ignore, lookup);
}
#else
static void read_file(const char *path, struct lookup *lookup)
{
}
#endif

static void add_call(struct calls *calls, const char *call, bool with_lines)
{
	struct lookup lookup = { .calls = calls };
	struct module module = { .path = "?" };
	char program[PATH_MAX] = "";

	module_at(call, &module);
	if (!*module.path && readlink("/proc/self/exe", program, sizeof(program) - 1) > 0)
		module.path = program;
	SET(lookup.frame.object, module.path);
	lookup.frame.address = (unsigned long)call - module.bias;
	if (with_lines)
		read_file(module.path, &lookup);
	if (!lookup.frame.line)
		add_frame(&lookup);
}

static void add_source(struct calls *calls)
{
	struct stat status;
	char *line = NULL;
	__u64 number = 0;
	size_t size;
	FILE *file;
	int fd;

	fd = open(calls->frames->file, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return;
	file = !fstat(fd, &status) && S_ISREG(status.st_mode) ? fdopen(fd, "r") : NULL;
	if (!file) {
		close(fd);
		return;
	}
	while (number < calls->frames->line && getdelim(&line, &size, '\n', file) > 0)
		number++;
	if (number == calls->frames->line) {
		line[strcspn(line, "\r\n")] = 0;
		for (char *tab = line; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		SET(calls->source, line + strspn(line, " "));
	}
	free(line);
	fclose(file);
}

/* The C library and the sanitizers have large tables, and nothing to show. */
static bool is_plumbing(const void *call)
{
	static const char * const names[] = {
		"libc.so", "libc-", "libpthread", "ld-linux", "libasan.", "libtsan.", "libclang_rt."
	};

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (module_is(call, names[i]))
			return true;
	return false;
}

void symbolise(const struct stack *stack, struct calls *calls)
{
	bool after_plumbing = false;

	for (int i = 0; i < stack->count && calls->count < MAX_FRAMES; i++) {
		/* A return address is just past its call. */
		const char *call = (char *)stack->calls[i] - 1;
		bool plumbing = is_plumbing(call);
		bool is_start = after_plumbing && i == stack->count - 1;

		if (stack->count == 1 || (!plumbing && !is_start))
			add_call(calls, call, !plumbing);
		after_plumbing = plumbing;
	}
	add_source(calls);
}
