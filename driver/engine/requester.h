/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LB_ENGINE_REQUESTER_H
#define LB_ENGINE_REQUESTER_H

#include "engine/runner.h"

enum lb_slice_end {
	LB_SLICE_IDLE,		/* a post, a change of state or the timer brings the QP back */
	LB_SLICE_MORE,		/* there may be more to do at once */
	LB_SLICE_REFUSED,	/* another has the QP, and will see to it */
};

enum lb_slice_end lb_sq_run(struct lb_qp *qp, struct lb_runner *runner);

#endif /* LB_ENGINE_REQUESTER_H */
