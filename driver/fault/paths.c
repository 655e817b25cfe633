// SPDX-License-Identifier: GPL-2.0
/* Decides which paths concern a message, and whether they lose it. */

#include "fault/paths.h"

/* The enabled paths, oldest first. The lock is taken last of all. */
static LIST_HEAD(lb_paths);
static DEFINE_SPINLOCK(lb_paths_lock);
static ktime_t lb_paths_since;

/* Enabling starts a path afresh. Callers serialise the updates of one path. */
void lb_path_update(struct lb_path *path, const struct lb_path_spec *spec)
{
	bool starts = spec->enable && !path->spec.enable;
	bool stops = !spec->enable && path->spec.enable;

	spin_lock_irq(&lb_paths_lock);
	if (starts || spec->seed != path->spec.seed)
		prandom_seed_state(&path->random, spec->seed);
	path->spec = *spec;
	if (starts) {
		if (list_empty(&lb_paths))
			lb_paths_since = ktime_get();
		WRITE_ONCE(path->lost, 0);
		list_add_tail(&path->node, &lb_paths);
	} else if (stops) {
		list_del(&path->node);
	}
	atomic_add(starts - stops, &lb_nr_faults);
	spin_unlock_irq(&lb_paths_lock);
}

static bool lb_is_end(const char *name, const struct lb_device *dev, const struct lb_device *other)
{
	return *name ? !strcmp(name, dev->ibdev.name) : dev->net_cookie != other->net_cookie;
}

static bool lb_path_joins(const struct lb_path *path, const struct lb_device *a,
			  const struct lb_device *b)
{
	const struct lb_path_spec *spec = &path->spec;

	return (lb_is_end(spec->device, a, b) && lb_is_end(spec->peer, b, a)) ||
	       (lb_is_end(spec->device, b, a) && lb_is_end(spec->peer, a, b));
}

struct lb_path_sum lb_paths_between(const struct lb_device *a, const struct lb_device *b)
{
	struct lb_path_sum sum = {};
	struct lb_path *path;
	unsigned long flags;

	spin_lock_irqsave(&lb_paths_lock, flags);
	sum.since = lb_paths_since;
	list_for_each_entry(path, &lb_paths, node) {
		if (!lb_path_joins(path, a, b))
			continue;
		sum.delay_ns += (s64)path->spec.delay_us * NSEC_PER_USEC;
		sum.loss_ppm = max(sum.loss_ppm, path->spec.loss_ppm);
	}
	spin_unlock_irqrestore(&lb_paths_lock, flags);
	return sum;
}

/* Draw lots for one try of a message. */
bool lb_paths_lose(const struct lb_device *a, const struct lb_device *b)
{
	struct lb_path *path;
	unsigned long flags;
	bool lost = false;

	spin_lock_irqsave(&lb_paths_lock, flags);
	list_for_each_entry(path, &lb_paths, node) {
		lost = lb_path_joins(path, a, b) &&
		       reciprocal_scale(prandom_u32_state(&path->random), LB_ALL_LOST_PPM) <
		       path->spec.loss_ppm;
		if (lost) {
			WRITE_ONCE(path->lost, path->lost + 1);
			break;
		}
	}
	spin_unlock_irqrestore(&lb_paths_lock, flags);
	return lost;
}
