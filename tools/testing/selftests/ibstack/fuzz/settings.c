// SPDX-License-Identifier: GPL-2.0-only
/* Fuzzes what root configures: devices through netlink, and the three trees in configfs. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nldev.h"
#include "lib/fuzz.h"

/* But for netlink's, a step's place is one of the paths. LINK links it to the one before. */
enum { REQUEST, FIND_DEVICE, MKDIR, LINK, REMOVE, STORE, SHOW, KINDS };
enum { INDEX = FIRST_VALUE };

#define NODE(path)	"softhca/nodes/" path
#define SUBSYS(path)	"nvmet/subsystems/s/" path
#define PORT(path)	"nvmet/ports/1/" path

static struct target settings;
static const char *paths[128];
static bool made[ARRAY_SIZE(paths)];
static int netlink;

/* Returns as a system call does. A lost answer counts as a failed copy: the work may be done. */
static int request(int fd, const void *message, size_t size)
{
	struct nlmsghdr answer[1024], *part;
	int len;

	if (send(fd, message, size, 0) < 0)
		return -1;
	while ((len = recv(fd, answer, sizeof(answer), MSG_DONTWAIT)) > 0) {
		check_initialised(answer, len);
		for (part = answer; NLMSG_OK(part, len); part = NLMSG_NEXT(part, len)) {
			if (part->nlmsg_type == NLMSG_ERROR || part->nlmsg_type == NLMSG_DONE) {
				errno = -*(int *)NLMSG_DATA(part);
				return errno ? -1 : 0;
			}
		}
	}
	errno = EFAULT;
	return -1;
}

static int use_file(const struct step *step, const void *text)
{
	int fd = open(paths[step->where], step->kind == STORE ? O_WRONLY : O_RDONLY), err;

	if (fd < 0)
		return errno;
	err = fallible(step->kind == STORE ? write(fd, text, step->size) :
					     read(fd, reply, MAX_SIZE));
	close(fd);
	return err;
}

static int run(const struct step *step, void *frame)
{
	const char *path = paths[step->where];
	int fd, err;

	switch (step->kind) {
	case REQUEST:
		fd = nldev_open();
		err = fallible(request(fd, frame, step->size));
		close(fd);
		return err;
	case FIND_DEVICE:
		values[INDEX] = nldev_index_of(netlink, "");
		return (int)values[INDEX] < 0 ? ENODEV : 0;
	case MKDIR:
		made[step->where] = true;
		return fallible(mkdir(path, 0755));
	case LINK:
		made[step->where] = true;
		return fallible(symlink(paths[step->where - !!step->where], path));
	case REMOVE:
		return fallible(remove(path));
	default:
		return use_file(step, frame);
	}
}

static void end(void)
{
	struct nldev_message message;
	int index;

	/* Links go in the first round, and folders then in the reverse of their order. */
	for (int round = 0; round < 2; round++)
		for (int i = settings.places - 1; i >= 0; i--)
			made[i] = made[i] && (round ? rmdir(paths[i]) : unlink(paths[i])) &&
				  errno != ENOENT;
	while ((index = nldev_index_of(netlink, "")) >= 0) {
		nldev_begin(&message, RDMA_NLDEV_CMD_DELLINK, 0);
		nldev_put_u32(&message, RDMA_NLDEV_ATTR_DEV_INDEX, index);
		if (nldev_call(netlink, &message, NULL, NULL))
			report_finding("every device can be removed");
	}
}

static void add_path(int kind, const char *path, const char *text)
{
	tap_require(settings.places < (int)ARRAY_SIZE(paths));
	paths[settings.places] = path;
	add_step(kind, settings.places++, text, text ? strlen(text) : 0);
}

/* configfs finds the target of a link from the working directory. */
static void add_link(const char *to, const char *path)
{
	paths[settings.places++] = to;
	add_path(LINK, path, NULL);
}

static void add_setting(const char *path, const char *value)
{
	add_path(STORE, path, value);
	add_step(SHOW, settings.places - 1, NULL, 0);
}

/* A request about the device, with a further attribute unless @type is 0. */
static void add_request(int command, int flags, int type, const char *text, uint32_t number)
{
	struct nldev_message message;

	nldev_begin(&message, command, flags);
	nldev_put_u32(&message, RDMA_NLDEV_ATTR_DEV_INDEX, VALUE(INDEX));
	if (text)
		nldev_put_string(&message, type, text);
	else if (type)
		nldev_put_u32(&message, type, number);
	add_step(REQUEST, 0, &message, message.header.nlmsg_len);
}

static void start_with_device(const char *name)
{
	struct nldev_message message;

	new_seed(name);
	nldev_begin(&message, RDMA_NLDEV_CMD_NEWLINK, 0);
	nldev_put_string(&message, RDMA_NLDEV_ATTR_DEV_NAME, "roce0");
	nldev_put_string(&message, RDMA_NLDEV_ATTR_LINK_TYPE, "softhca");
	nldev_put_string(&message, RDMA_NLDEV_ATTR_NDEV_NAME, "veth0");
	add_step(REQUEST, 0, &message, message.header.nlmsg_len);
	add_step(FIND_DEVICE, 0, NULL, 0);
}

static void seed_netlink(void)
{
	static const int dumps[] = {
		RDMA_NLDEV_CMD_PORT_GET, RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_CMD_RES_CQ_GET,
		RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_CMD_RES_GET,
	};

	start_with_device("netlink, and the RDMA CM's defaults");
	add_request(RDMA_NLDEV_CMD_GET, 0, 0, NULL, 0);
	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++)
		add_request(dumps[i], NLM_F_DUMP, 0, NULL, 0);
	add_request(RDMA_NLDEV_CMD_PORT_GET, 0, RDMA_NLDEV_ATTR_PORT_INDEX, NULL, 1);
	add_request(RDMA_NLDEV_CMD_STAT_GET, 0, RDMA_NLDEV_ATTR_PORT_INDEX, NULL, 1);
	add_request(RDMA_NLDEV_CMD_RES_CQ_GET, 0, RDMA_NLDEV_ATTR_RES_CQN, NULL, 0);
	add_request(RDMA_NLDEV_CMD_GET_CHARDEV, 0, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs", 0);
	add_path(MKDIR, "rdma_cm/roce0", NULL);
	add_setting("rdma_cm/roce0/ports/1/default_roce_mode", "RoCE v2");
	add_setting("rdma_cm/roce0/ports/1/default_roce_tos", "8");
	add_request(RDMA_NLDEV_CMD_SET, 0, RDMA_NLDEV_ATTR_DEV_NAME, "renamed", 0);
	add_request(RDMA_NLDEV_CMD_DELLINK, 0, 0, NULL, 0);
}

static void seed_fabric(void)
{
	new_seed("a fabric");
	add_path(MKDIR, NODE("a"), NULL);
	add_path(MKDIR, NODE("b"), NULL);
	add_setting(NODE("a/guid"), "0x100");
	add_setting(NODE("a/port_guids"), "0x101");
	add_setting(NODE("b/type"), "switch");
	add_setting(NODE("b/ports"), "3");
	add_setting(NODE("b/guid"), "0x200");
	add_setting(NODE("a/enable"), "1");
	add_setting(NODE("b/enable"), "1");
	add_path(MKDIR, NODE("a/cable1"), NULL);
	add_setting(NODE("a/cable1/peer_port"), "2");
	add_setting(NODE("a/cable1/speed"), "EDR");
	add_link(NODE("b"), NODE("a/cable1/peer"));
	add_setting(NODE("a/live"), "1");
	add_setting(NODE("a/description"), "left");
	add_setting(NODE("a/cable1/width_limit"), "1");
	add_setting(NODE("a/cable1/delay_ms"), "5");
	add_setting(NODE("a/cable1/plugged"), "0");
	add_path(SHOW, NODE("b/port_states"), NULL);
	add_path(REMOVE, NODE("a/cable1/peer"), NULL);
}

static void seed_target(void)
{
	new_seed("an NVMe target");
	add_path(MKDIR, SUBSYS(""), NULL);
	add_path(MKDIR, "nvmet/hosts/h", NULL);
	add_setting("nvmet/hosts/h/dhchap_key",
		    "DHHC-1:00:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACtVQoZ:");
	add_setting(SUBSYS("passthru/io_timeout"), "5");
	add_link("nvmet/hosts/h", SUBSYS("allowed_hosts/h"));
	add_setting(SUBSYS("attr_serial"), "0123");
	add_setting(SUBSYS("attr_version"), "1.4");
	add_setting(SUBSYS("attr_cntlid_max"), "9");
	add_path(MKDIR, SUBSYS("namespaces/1"), NULL);
	add_setting(SUBSYS("namespaces/1/device_path"), "/dev/ram0");
	add_setting(SUBSYS("namespaces/1/device_nguid"), "1b57ac00-0000-4000-8000-000000000001");
	add_setting(SUBSYS("namespaces/1/device_block_size"), "4096");
	add_setting(SUBSYS("namespaces/1/resv_enable"), "1");
	add_setting(SUBSYS("namespaces/1/enable"), "1");
	add_setting(SUBSYS("namespaces/1/ana_grpid"), "2");
	add_path(MKDIR, PORT(""), NULL);
	add_setting(PORT("addr_trtype"), "rdma");
	add_setting(PORT("addr_adrfam"), "ipv4");
	add_setting(PORT("addr_traddr"), "0.0.0.0");
	add_setting(PORT("addr_trsvcid"), "4420");
	add_setting(PORT("param_inline_data_size"), "8192");
	add_link(SUBSYS(""), PORT("subsystems/s"));
	add_path(MKDIR, PORT("ana_groups/2"), NULL);
	add_setting(PORT("ana_groups/2/ana_state"), "optimized");
	add_path(MKDIR, PORT("referrals/r"), NULL);
	add_setting(PORT("referrals/r/addr_portid"), "2");
	add_path(REMOVE, PORT("subsystems/s"), NULL);
	add_path(REMOVE, SUBSYS("namespaces/1"), NULL);
}

static void seed(void)
{
	seed_netlink();
	seed_fabric();
	seed_target();
}

int main(void)
{
	settings = (struct target){ seed, run, end, KINDS, .inputs = 120 };
	settings.racing = ~(1 << FIND_DEVICE);
	netlink = nldev_open();
	tap_require(!chdir("/sys/kernel/config"));
	return fuzz(&settings);
}
