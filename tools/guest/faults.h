/* SPDX-License-Identifier: GPL-2.0 */
/* The rules of "run --fault". */
#ifndef GUEST_FAULTS_H
#define GUEST_FAULTS_H

#include <stdbool.h>

/* The tool has checked that @rule is a list of FILE=VALUE, separated by commas. */
void faults_add(const char *rule);
/* Returns false, and has told the user why, if the driver refuses one. */
bool faults_enable(void);
/* A test that passes without having met its fault has shown nothing. */
void faults_tell_unused(void);

#endif
