/* SPDX-License-Identifier: GPL-2.0 */
/* No region here is on demand. */
#ifndef SHIM_PAGING_HOOKS_H
#define SHIM_PAGING_HOOKS_H

struct lb_miss {};
struct lb_reader {};

#define lb_cursor_fill_on_demand(...)	false
#define lb_reader_has_entered(...)	false
#define lb_mirror_leave(...)		((void)0)

#endif
