/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The messages between the agent and whoever has it run commands: ../guest.py on the host, or
 * on.c in a cluster. Each is a struct header and its payload.
 */
#ifndef IBLAB_MESSAGE_H
#define IBLAB_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where the agents of a cluster's hosts listen */
#define AGENT_TCP_PORT	514
/* The exit status for a failure of our own, as iblab's */
#define FAILED		125

enum message {
	/*
	 * To the agent. RUN holds strings that each end in a NUL: an enum stream for each
	 * of descriptors 0 to 2, the working directory, NAME=VALUE for each variable, an
	 * empty string, and the arguments. If the previous command still runs, the agent stops
	 * relaying for it, but does not kill it.
	 */
	RUN = 'R',
	INPUT = 'I',		/* with no payload, the end of the input */
	WINDOW = 'W',		/* a struct winsize */
	USER = 'U',		/* a user ID, a group ID and more of those, for later commands */

	/* From the agent */
	OUTPUT = '1',
	ERRORS = '2',
	EXIT = 'X',		/* one byte: the status as a shell gives it */
};

enum stream {
	PIPE = 'p',
	TERMINAL = 't',
	SAME = 's',		/* as the descriptor before it */
};

struct header {
	uint32_t type;
	uint32_t length;
};

/* The most bytes of output in one message */
#define CHUNK		32768
bool send_message(int fd, enum message type, const void *payload, size_t length);
void *receive_message(int fd, struct header *header);
void tune_connection(int socket);

#endif
