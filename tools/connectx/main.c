// SPDX-License-Identifier: GPL-2.0-only
/* A model of one or two ConnectX-5 cards for QEMU: its options, and its one loop. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "link/link.h"
#include "pci/vfio_user.h"

#define MAX_CARDS	2

static const char usage[] =
	"usage: connectx [OPTION]... SOCKET [SOCKET]\n"
	"Serves a card on each SOCKET, for QEMU's vfio-user-pci. Two are cabled together.\n"
	"It prints \"ready\" once QEMU can start, and ends when all cards have been let go.\n"
	"\n"
	"  --roce            Ethernet ports in place of InfiniBand ones\n"
	"  --capture FILE    write the frames on the cable to that pcap file\n"
	"  --control SOCKET  take requests for faults there\n"
	"  --cable FD        one card's cable is that datagram socket, whose other end is a\n"
	"                    -netdev socket of QEMU's. InfiniBand joins softhca's fabric there.\n";

/* The slots of the array for poll(). The cards come first. */
enum { POLL_CONTROL = MAX_CARDS, POLL_CABLE, NUM_POLLED };

static struct card cards[MAX_CARDS];
static unsigned int card_count;
static struct pollfd polled[NUM_POLLED];
/* The path of each socket that has no client yet */
static const char *listening[NUM_POLLED];

static void listen_on(unsigned int slot, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	if (strlen(path) >= sizeof(address.sun_path))
		errx(EXIT_FAILURE, "%s is too long for the path of a socket", path);
	memcpy(address.sun_path, path, strlen(path));
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 1))
		err(EXIT_FAILURE, "cannot listen on %s", path);
	polled[slot].fd = fd;
	listening[slot] = path;
}

/* Each socket takes one client. One that reads no answers on the control socket loses them. */
static void accept_client(unsigned int slot)
{
	int fd = accept4(polled[slot].fd, NULL, NULL, slot == POLL_CONTROL ? SOCK_NONBLOCK : 0);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot accept on %s", listening[slot]);
	close(polled[slot].fd);
	unlink(listening[slot]);
	polled[slot].fd = fd;
	listening[slot] = NULL;
}

static void serve(unsigned int slot)
{
	int fd = polled[slot].fd;
	bool open = true;

	if (slot == POLL_CONTROL)
		open = control_serve(cards, card_count, fd);
	else if (slot == POLL_CABLE)
		socket_serve();
	else
		open = vfio_user_serve(&cards[slot], fd);
	if (open)
		return;
	close(fd);
	polled[slot].fd = -1;
	if (slot < MAX_CARDS)
		card_detach(&cards[slot]);
}

static void run(void)
{
	u64 wait = UINT64_MAX;

	while (polled[0].fd >= 0 || polled[1].fd >= 0) {
		struct timespec limit = { wait / NSEC_PER_SEC, wait % NSEC_PER_SEC };
		u64 start = monotonic_ns(), idle;

		polled[POLL_CABLE].events = socket_is_congested() ? POLLIN | POLLOUT : POLLIN;
		if (ppoll(polled, NUM_POLLED, wait == UINT64_MAX ? NULL : &limit, NULL) < 0 &&
		    errno != EINTR)
			err(EXIT_FAILURE, "cannot poll");
		idle = MIN(monotonic_ns() - start, wait);
		for (unsigned int slot = 0; slot < NUM_POLLED; slot++) {
			if (polled[slot].revents && listening[slot])
				accept_client(slot);
			else if (polled[slot].revents)
				serve(slot);
		}
		wait = sched_run(idle);
	}
}

static int parse_descriptor(const char *text)
{
	socklen_t size = sizeof(int);
	int type, fd = atoi(text);

	if (text[strspn(text, "0123456789")] || getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) ||
	    type != SOCK_DGRAM)
		errx(EXIT_FAILURE, "'%s' is not the descriptor of a datagram socket", text);
	return fd;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "roce", no_argument, NULL, 'r' },
		{ "capture", required_argument, NULL, 'w' },
		{ "control", required_argument, NULL, 'c' },
		{ "cable", required_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	const char *capture = NULL, *control = NULL;
	int option, cable = -1;
	bool roce = false;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'r')
			roce = true;
		else if (option == 'w')
			capture = optarg;
		else if (option == 'c')
			control = optarg;
		else if (option == 'l')
			cable = parse_descriptor(optarg);
		else
			return fputs(usage, option == 'h' ? stdout : stderr) < 0 || option != 'h';
	}
	card_count = argc - optind;
	if (!card_count || card_count > MAX_CARDS)
		errx(EXIT_FAILURE, "name a socket for each of one or two cards; see --help");
	if (cable >= 0 && card_count > 1)
		errx(EXIT_FAILURE, "--cable is for one card");

	signal(SIGPIPE, SIG_IGN);
	if (capture)
		capture_start(capture, roce);
	for (unsigned int slot = 0; slot < NUM_POLLED; slot++)
		polled[slot] = (struct pollfd) { .fd = -1, .events = POLLIN };
	for (unsigned int i = 0; i < card_count; i++) {
		card_init(&cards[i], i, roce);
		listen_on(i, argv[optind + i]);
	}
	if (control)
		listen_on(POLL_CONTROL, control);
	polled[POLL_CABLE].fd = cable;
	socket_init(cable, roce ? link_receive_from_socket : udp_receive);
	link_init(cards, card_count);
	puts("ready");
	fflush(stdout);

	run();
	if (listening[POLL_CONTROL])
		unlink(control);
	return EXIT_SUCCESS;
}
