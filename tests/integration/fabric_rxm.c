// SPDX-License-Identifier: GPL-2.0
/*
 * fabric_rxm ADDRESS: sends 64 KiB between two of libfabric's rxm endpoints, which
 * are found by the address alone, and compares what arrives.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#define must(call) check(call, #call)

#define WORDS 16384

static unsigned int data[2][WORDS];

static ssize_t check(ssize_t result, const char *call)
{
	if (result < 0 && result != -FI_EAGAIN)
		errx(EXIT_FAILURE, "%s: %s", call, fi_strerror(-result));
	return result;
}

static struct fi_info *find(const char *address)
{
	struct fi_info *hints = fi_allocinfo(), *info;

	hints->caps = FI_MSG;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->fabric_attr->prov_name = strdup("verbs;ofi_rxm");
	must(fi_getinfo(FI_VERSION(1, 9), address, NULL, 0, hints, &info));
	return info;
}

int main(int argc, char **argv)
{
	struct fi_info *info = find(argv[argc - 1]);
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fi_cq_entry entry;
	struct fid_ep *ends[2];
	struct fid_av *av;
	struct fid_cq *cq;
	char name[128];
	size_t length = sizeof(name);
	fi_addr_t receiver;

	must(fi_fabric(info->fabric_attr, &fabric, NULL));
	must(fi_domain(fabric, info, &domain, NULL));
	must(fi_av_open(domain, &(struct fi_av_attr){ .type = FI_AV_TABLE }, &av, NULL));
	must(fi_cq_open(domain, &(struct fi_cq_attr){ .format = FI_CQ_FORMAT_CONTEXT }, &cq, NULL));
	for (int i = 0; i < 2; i++) {
		must(fi_endpoint(domain, info, &ends[i], NULL));
		must(fi_ep_bind(ends[i], &av->fid, 0));
		must(fi_ep_bind(ends[i], &cq->fid, FI_TRANSMIT | FI_RECV));
		must(fi_enable(ends[i]));
	}
	must(fi_getname(&ends[1]->fid, name, &length));
	must(fi_av_insert(av, name, 1, &receiver, 0, NULL));

	for (int i = 0; i < WORDS; i++)
		data[0][i] = i;
	must(fi_recv(ends[1], data[1], sizeof(data[1]), NULL, FI_ADDR_UNSPEC, NULL));
	/* Reading the CQ is what makes the connection. */
	while (must(fi_send(ends[0], data[0], sizeof(data[0]), NULL, receiver, NULL)))
		must(fi_cq_read(cq, NULL, 0));
	for (int done = 0; done < 2;)
		done += must(fi_cq_read(cq, &entry, 1)) == 1;
	if (memcmp(data[0], data[1], sizeof(data[0])))
		errx(EXIT_FAILURE, "the data differs");
	return EXIT_SUCCESS;
}
