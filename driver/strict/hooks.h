/* SPDX-License-Identifier: GPL-2.0 */
/* Strict mode, its reports, and the status of QPs. Every layer can call these. */
#ifndef LB_STRICT_HOOKS_H
#define LB_STRICT_HOOKS_H

#include "trace/cause.h"

struct lb_access;
struct lb_checker;
struct lb_cq;
struct lb_key;
struct lb_mr;
struct lb_qp;
struct lb_result;
struct lb_ring;
struct lb_runner;
struct lb_wqe;

#ifdef CONFIG_RDMA_LOOPBACK_STRICT

int lb_strict_init(void);
void lb_strict_exit(void);
void lb_strict_setup(struct ib_device *ibdev);

/* A checker is NULL for whoever is not strict. */
struct lb_checker *lb_checker_create(struct ib_device *ibdev, bool user);
void lb_checker_destroy(struct lb_checker *checker);
u32 lb_checker_flags(const struct lb_checker *checker);
void lb_checker_note_dereg(struct lb_checker *checker, u32 key);

int lb_stale_follow(struct lb_mr *mr, struct lb_checker *checker);
void lb_stale_forget(struct lb_mr *mr);

int lb_strict_create_cq(struct lb_cq *cq, struct ib_udata *udata);
void lb_strict_destroy_cq(struct lb_cq *cq);
void lb_strict_arm(struct lb_cq *cq);
void lb_trap_adopt(struct file *trap, struct vm_area_struct *vma, struct page *first);

__cold __printf(3, 4)
void lb_keep_sentence(const struct ib_qp *qp, enum lb_cause cause, const char *fmt, ...);
__cold __printf(1, 2) void lb_tell_refusal(const char *fmt, ...);

#else

static inline int lb_strict_init(void) { return 0; }
static inline void lb_strict_exit(void) {}
static inline void lb_strict_setup(struct ib_device *ibdev) {}

static inline struct lb_checker *lb_checker_create(struct ib_device *ibdev, bool user)
{
	return NULL;
}

static inline void lb_checker_destroy(struct lb_checker *checker) {}
static inline u32 lb_checker_flags(const struct lb_checker *checker) { return 0; }
static inline void lb_checker_note_dereg(struct lb_checker *checker, u32 key) {}

static inline int lb_stale_follow(struct lb_mr *mr, struct lb_checker *checker) { return 0; }
static inline void lb_stale_forget(struct lb_mr *mr) {}

static inline int lb_strict_create_cq(struct lb_cq *cq, struct ib_udata *udata) { return 0; }
static inline void lb_strict_destroy_cq(struct lb_cq *cq) {}
static inline void lb_strict_arm(struct lb_cq *cq) {}
static inline void lb_trap_adopt(struct file *trap, struct vm_area_struct *vma, struct page *p) {}

static inline __printf(3, 4)
void lb_keep_sentence(const struct ib_qp *qp, enum lb_cause cause, const char *fmt, ...) {}
static inline __printf(1, 2) void lb_tell_refusal(const char *fmt, ...) {}

#endif

/* Only for a key of which lb_key_is_followed() is true */
void lb_stale_access(const struct lb_key *key, const struct lb_access *access, u64 addr,
		     u64 length);

/* Only for a PD that has a checker */
void lb_strict_note_access(const struct ib_pd *pd, const struct lb_qp *qp, u32 rights);

/* Only for a QP whose PD has a checker. From then on, lb_qp_is_strict() guards the rest. */
int lb_strict_create(struct lb_qp *qp, const struct ib_qp_cap *cap, struct ib_udata *udata);
void lb_strict_modify(struct lb_qp *qp);
void lb_strict_reset(struct lb_qp *qp);
void lb_strict_destroy(struct lb_qp *qp);

/* Posting */
struct lb_ring *lb_strict_user_ring(struct lb_qp *qp);
int lb_strict_ring(struct lb_qp *qp, bool partly);
bool lb_strict_overflows(struct lb_qp *qp, const struct ib_send_wr *wr);

/* The requester's step, in the order of its calls */
bool lb_strict_admit(struct lb_qp *qp, struct lb_runner *runner);
bool lb_strict_delays(struct lb_qp *qp);
struct lb_result lb_strict_flaw(const struct lb_qp *qp);
bool lb_strict_has_run(const struct lb_qp *qp);
bool lb_strict_compare(struct lb_qp *qp, struct lb_runner *runner);
struct lb_result lb_strict_choose(struct lb_qp *qp, struct lb_runner *runner, struct lb_wqe **wqe);
bool lb_strict_meet(struct lb_qp *qp, const struct lb_qp *peer);
void lb_strict_end_overtaking(struct lb_qp *qp, struct lb_result result);
bool lb_strict_denies_grace(const struct lb_qp *qp);

/* The end of a request */
void lb_strict_note_drop(const struct lb_qp *qp, enum lb_cause cause);
void lb_strict_note_nak(const struct lb_qp *qp, enum ib_wc_status status, enum lb_cause cause);
void lb_strict_complete_send(struct lb_qp *qp, enum ib_wc_status status, enum lb_cause cause);
void lb_strict_complete_recv(struct lb_qp *qp, const struct ib_wc *wc);

#endif /* LB_STRICT_HOOKS_H */
