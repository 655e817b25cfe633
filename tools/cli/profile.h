/* SPDX-License-Identifier: GPL-2.0 */
/* A profile: the figures that a device is to have. A failure here ends the program. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include "../guest/words.h"
#include "adapters.h"

#define UNSET (-1LL)
#define FIGURE_TEXT_SIZE 24
/* In device_cap_flags_ex. It stands for HAS_FLUSH. */
#define CAP_ATOMIC_WRITE 0x10000000000LL

struct profile {
	char name[32];
	long long values[FIGURES];
};

/* Ends with NULL. */
extern const char * const profile_names[];

/* Returns false if no profile has that name. */
bool profile_find(struct profile *profile, const char *name);
/* @like is a profile's name, or else a file with the output of "ibv_devinfo -v". */
void profile_load(struct profile *profile, const char *like);
/* The figures of the family that has such a device. Returns false, with those of all, if none. */
bool profile_of_maker(struct profile *profile, const char *device, long long vendor,
		      long long part);
/* Lowers each figure to what the driver can do, and says so. */
void profile_fit(struct profile *profile);
/* Adds FILE=VALUE for each of the driver's settings. */
void profile_settings(const struct profile *profile, struct words *settings);

/* For people to read. */
char *figure_text(enum figure figure, long long value, char text[FIGURE_TEXT_SIZE]);
/* Exits unless a device can have this name. */
const char *device_name_from(const char *text);

#endif
