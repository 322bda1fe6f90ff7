// SPDX-License-Identifier: GPL-2.0-only
/*
 * services CLIENT SERVER: the RDMA CM finds a service by its record in the SA, and a program
 * writes events of its own. These commands are written by hand, since older releases of
 * librdmacm lack them, and older headers their structures.
 */
#include <fcntl.h>
#include <infiniband/umad_sa.h>
#include <poll.h>
#include <rdma/rdma_user_cm.h>
#include <unistd.h>

#include "mad_agent.h"

#define SERVICE_ID	0x0106000000001234ULL
#define SERVICE_NAME	"storage"

enum { CMD_RESOLVE_SERVICE = 23, CMD_WRITE_EVENT, QUERY_SERVICES = 3 };
enum { BY_ID = 1, BY_NAME = 2 };
enum { ROUTE_RESOLVED = 2, ESTABLISHED = 9, SERVICE_RESOLVED = 16, SERVICE_ERROR, USER_EVENT };

struct service_record {
	__be64 id;
	uint8_t gid[16];
	__be16 pkey, reserved;
	__be32 lease;
	uint8_t key[16];
	char name[64];
	uint8_t data[64];
};

struct ib_address {
	uint16_t family;
	__be16 pkey;
	__be32 flow;
	uint8_t gid[16];
	__be64 sid, sid_mask, scope;
};

static struct rdma_ucm_event_resp event;
static umad_port_t client, server;
static int cm;

static void port_gid(const umad_port_t *port, uint8_t *gid)
{
	memcpy(gid, &port->gid_prefix, 8);
	memcpy(gid + 8, &port->port_guid, 8);
}

static void register_service(const char *device, uint64_t id)
{
	struct service_record record = { htobe64(id), .pkey = 0xffff, .lease = ~0U,
					 .name = SERVICE_NAME };
	struct mad_port local, sm = { .lid = server.sm_lid };
	static struct mad_message msg;
	struct umad_sa_packet *mad = (void *)&msg.mad;
	struct agent agent;

	mad_port_parse(&local, device);
	agent = agent_open(&local, ATTR(.mgmt_class = UMAD_CLASS_SUBN_ADM,
					.mgmt_class_version = UMAD_SA_CLASS_VERSION));
	port_gid(&server, record.gid);
	mad_init(&msg, &agent, &sm, UMAD_METHOD_SET, 1);
	mad->mad_hdr.attr_id = htobe16(UMAD_SA_ATTR_SERVICE_REC);
	mad->comp_mask = htobe64(0x57);		/* the ID, GID, P_Key, lease and name */
	memcpy(mad->data, &record, sizeof(record));
	tap_require(!mad_send(&agent, &msg, PATIENCE_MS, 0) && mad_recv(&agent, &msg, -1));
	tap_require(!msg.umad.status && !mad->mad_hdr.status);
	agent_close(&agent);
}

static int command(uint32_t number, const void *in, size_t in_size, size_t out_size)
{
	struct rdma_ucm_cmd_hdr header = { number, in_size, out_size };
	char frame[sizeof(header) + in_size];

	memcpy(frame, &header, sizeof(header));
	memcpy(frame + sizeof(header), in, in_size);
	return write(cm, frame, sizeof(frame)) < 0 ? errno : 0;
}

static uint32_t next_event(void)
{
	struct rdma_ucm_get_event get = { (uintptr_t)&event };
	struct pollfd ready = { cm, POLLIN, 0 };

	tap_require(poll(&ready, 1, PATIENCE_MS) == 1);
	tap_require(!command(RDMA_USER_CM_CMD_GET_EVENT, &get, sizeof(get), sizeof(event)));
	return event.event;
}

static uint32_t new_id(bool bound)
{
	struct ib_address address = { .family = AF_IB, .pkey = 0xffff };
	struct rdma_ucm_create_id_resp made;
	struct rdma_ucm_create_id create = { 77, (uintptr_t)&made, RDMA_PS_IB, 2, {} };
	struct rdma_ucm_bind bind = { .addr_size = sizeof(address) };

	tap_require(!command(RDMA_USER_CM_CMD_CREATE_ID, &create, sizeof(create), sizeof(made)));
	port_gid(&client, address.gid);
	bind.id = made.id;
	memcpy(&bind.addr, &address, sizeof(address));
	tap_require(!bound || !command(RDMA_USER_CM_CMD_BIND, &bind, sizeof(bind), 0));
	return made.id;
}

static int resolve(uint32_t id, uint32_t flags, uint64_t service, const char *name)
{
	struct {
		uint32_t id, reserved;
		uint64_t service;
		char name[64];
		uint32_t flags, more;
	} in = { id, .service = service, .flags = flags };

	snprintf(in.name, sizeof(in.name), "%s", name);
	return command(CMD_RESOLVE_SERVICE, &in, sizeof(in), 0);
}

/* Returns how many were found, or a negative errno. */
static int query(uint32_t id, struct service_record *first)
{
	struct {
		uint32_t count, reserved;
		struct service_record records[4];
	} out;
	struct rdma_ucm_query in = { (uintptr_t)&out, id, QUERY_SERVICES };
	int err = command(RDMA_USER_CM_CMD_QUERY, &in, sizeof(in), sizeof(out));

	*first = out.records[0];
	return err ? -err : (int)out.count;
}

static void test_services(void)
{
	struct rdma_ucm_resolve_route route = { new_id(true), PATIENCE_MS };
	struct service_record record;
	uint32_t id = route.id;
	uint8_t gid[16];

	port_gid(&server, gid);
	tap_errno(EINVAL, resolve(new_id(false), BY_ID, SERVICE_ID, ""), "an ID needs a port");
	tap_ok(!resolve(id, BY_ID, SERVICE_ID, "") && next_event() == SERVICE_RESOLVED,
	       "a service is found by its ID");
	tap_ok(query(id, &record) == 1 && record.id == htobe64(SERVICE_ID) &&
	       !memcmp(record.gid, gid, sizeof(gid)) && !strcmp(record.name, SERVICE_NAME),
	       "its record is the SA's");
	tap_ok(!command(RDMA_USER_CM_CMD_RESOLVE_ROUTE, &route, sizeof(route), 0) &&
	       next_event() == ROUTE_RESOLVED, "and a route leads there");

	id = new_id(true);
	tap_ok(!resolve(id, BY_NAME, 0, SERVICE_NAME) && next_event() == SERVICE_RESOLVED &&
	       query(id, &record) == 2, "a name finds all that have it");
	id = new_id(true);
	tap_ok(!resolve(id, BY_NAME, 0, "nothing") && next_event() == SERVICE_ERROR &&
	       query(id, &record) < 0, "one that nobody has is an error");
}

static void test_own_events(void)
{
	struct {
		uint32_t id, reserved, event, status;
		union {
			uint64_t arg;
			struct rdma_ucm_conn_param conn;
			struct rdma_ucm_ud_param ud;
		};
	} in = { new_id(false), .event = USER_EVENT, .status = 5, .arg = 1ULL << 40 };

	tap_ok(!command(CMD_WRITE_EVENT, &in, sizeof(in), 0) && next_event() == USER_EVENT &&
	       event.uid == 77 && event.status == 5 && !memcmp(&event.param, &in.arg, 8),
	       "a program reads an event that it has written");
	in.event = ESTABLISHED;
	tap_errno(EINVAL, command(CMD_WRITE_EVENT, &in, sizeof(in), 0),
		  "it can't forge one of the CM's");
}

int main(int argc, char **argv)
{
	tap_require(argc == 3 && !umad_get_port(argv[1], 1, &client) &&
		    !umad_get_port(argv[2], 1, &server));
	cm = open("/dev/infiniband/rdma_cm", O_RDWR);
	tap_require(cm >= 0);
	register_service(argv[2], SERVICE_ID);
	register_service(argv[2], SERVICE_ID + 1);
	test_services();
	test_own_events();
	return tap_finish();
}
