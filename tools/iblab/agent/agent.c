// SPDX-License-Identifier: GPL-2.0-only
/*
 * agent PORT: process 1 of a guest. It runs the commands that the host sends over that
 * virtio port, one at a time, and relays their input, output and exit status.
 * It first sends an EXIT, to show that the guest has booted.
 *
 * agent --listen ADDRESS: the same for "on", on each host of a cluster. It goes into the
 * background once it listens, and runs one command for each connection. Like rsh, it
 * believes who the caller says that it is: only the cluster's own hosts can reach it.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "message.h"

/* The most chunks to relay after a command has ended; its children may go on writing */
#define LAST_CHUNKS	64

static int port;
static bool one_command;
static pid_t command;
/* Our ends of the command's descriptors, or -1 */
static int ends[3] = { -1, -1, -1 };
static struct winsize window;

/* Input that the command has yet to take. Until it has, the port is not read. */
static char *input;
static size_t input_length, input_taken;

/* As at a terminal that hangs up, the command ends too. */
static noreturn void hang_up(void)
{
	if (command)
		kill(-command, SIGHUP);
	if (one_command)
		exit(0);
	errx(1, "the host has gone");
}

static void reply(enum message type, const void *payload, size_t length)
{
	if (!send_message(port, type, payload, length))
		hang_up();
}

static void close_end(int fd)
{
	if (ends[fd] >= 0)
		close(ends[fd]);
	ends[fd] = -1;
}

static void drop_input(void)
{
	free(input);
	input = NULL;
}

static void feed_command(void)
{
	ssize_t done = write(ends[0], input + input_taken, input_length - input_taken);

	if (done < 0 && errno == EAGAIN)
		return;
	if (done < 0)
		close_end(0);
	else
		input_taken += done;
	if (done < 0 || input_taken == input_length)
		drop_input();
}

/* Returns whether there may be more. */
static bool relay_output(int fd)
{
	static char chunk[CHUNK];
	ssize_t length = read(ends[fd], chunk, sizeof(chunk));

	if (length > 0)
		reply(fd == 1 ? OUTPUT : ERRORS, chunk, length);
	else if (!length || errno != EAGAIN)
		close_end(fd);
	return length > 0;
}

/* The pipes stay open until the next command, so that background processes get no SIGPIPE. */
static void end_command(int wait_status)
{
	uint8_t status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) :
						  128 + WTERMSIG(wait_status);

	for (int fd = 1; fd < 3; fd++)
		for (int i = 0; i < LAST_CHUNKS && ends[fd] >= 0 && relay_output(fd); i++)
			;
	command = 0;
	drop_input();
	reply(EXIT, &status, 1);
}

static void reap(int children)
{
	struct signalfd_siginfo signal;
	int status;
	pid_t pid;

	if (read(children, &signal, sizeof(signal)) < 0)
		err(1, "signalfd");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == command)
			end_command(status);
}

/* Sets ends[], and gives the command's side of each in @theirs. */
static void open_streams(const char *streams, int theirs[3])
{
	int master = -1, slave = -1;

	if (strchr(streams, TERMINAL) && openpty(&master, &slave, NULL, NULL, &window))
		err(1, "openpty");
	/* A terminal for output alone is raw, so that it passes each byte on unchanged. */
	if (slave >= 0 && streams[0] != TERMINAL) {
		struct termios modes;

		tcgetattr(slave, &modes);
		cfmakeraw(&modes);
		tcsetattr(slave, TCSANOW, &modes);
	}
	for (int fd = 0; fd < 3; fd++) {
		int pair[2];

		close_end(fd);
		if (streams[fd] == SAME) {
			theirs[fd] = dup(theirs[fd - 1]);
			continue;
		}
		if (streams[fd] == TERMINAL) {
			ends[fd] = dup(master);
			theirs[fd] = dup(slave);
		} else if (!pipe(pair)) {
			ends[fd] = pair[fd == 0];
			theirs[fd] = pair[fd != 0];
		} else {
			err(1, "pipe");
		}
		fcntl(ends[fd], F_SETFL, O_NONBLOCK);
	}
	if (master >= 0) {
		close(master);
		close(slave);
	}
}

static char *next_string(char *string)
{
	return string + strlen(string) + 1;
}

static void become_command(char *request, size_t length, const int fds[3])
{
	char **argv = calloc(length, sizeof(*argv));
	char *directory = next_string(request), *word;
	sigset_t none;
	int argc = 0;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	for (int fd = 0; fd < 3; fd++)
		dup2(fds[fd], fd);
	closefrom(3);
	if (request[0] == TERMINAL)
		ioctl(0, TIOCSCTTY, 0);

	program_invocation_short_name = "iblab";
	if (!argv || chdir(directory))
		err(FAILED, "%s", directory);
	setenv("PWD", directory, 1);
	for (word = next_string(directory); *word; word = next_string(word))
		putenv(word);
	for (word++; word < request + length; word = next_string(word))
		argv[argc++] = word;
	execvp(argv[0], argv);
	err(errno == ENOENT ? 127 : 126, "%s", argv[0]);
}

static void start_command(char *request, size_t length)
{
	int theirs[3];

	open_streams(request, theirs);
	command = fork();
	if (command < 0)
		err(1, "fork");
	if (!command)
		become_command(request, length, theirs);
	for (int fd = 0; fd < 3; fd++)
		close(theirs[fd]);
}

static void become_user(const uint32_t *ids, size_t count)
{
	if (count < 2 || setgroups(count - 2, ids + 2) || setgid(ids[1]) || setuid(ids[0]))
		err(1, "cannot change the user");
}

static void take_message(void)
{
	struct header header;
	char *payload = receive_message(port, &header);

	if (!payload)
		hang_up();
	if (header.type == RUN) {
		start_command(payload, header.length);
	} else if (header.type == WINDOW) {
		memcpy(&window, payload, sizeof(window));
		ioctl(ends[1], TIOCSWINSZ, &window);
	} else if (header.type == USER) {
		become_user((uint32_t *)payload, header.length / sizeof(uint32_t));
	} else if (!header.length) {
		close_end(0);
	} else if (command && ends[0] >= 0) {
		input = payload;
		input_length = header.length;
		input_taken = 0;
		return;
	}
	free(payload);
}

static noreturn void relay(void)
{
	sigset_t blocked;
	int children;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	children = signalfd(-1, &blocked, 0);
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, NULL);

	for (;;) {
		struct pollfd fds[] = {
			{ .fd = input ? ends[0] : port, .events = input ? POLLOUT : POLLIN },
			{ .fd = command ? ends[1] : -1, .events = POLLIN },
			{ .fd = command ? ends[2] : -1, .events = POLLIN },
			{ .fd = children, .events = POLLIN },
			{ .fd = one_command ? port : -1, .events = POLLRDHUP },
		};

		poll(fds, 5, -1);
		if (fds[4].revents)
			hang_up();
		for (int fd = 1; fd < 3; fd++)
			if (fds[fd].revents)
				relay_output(fd);
		if (fds[0].revents && input)
			feed_command();
		else if (fds[0].revents)
			take_message();
		if (fds[3].revents)
			reap(children);
	}
}

static noreturn void serve_cluster(const char *ip)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(AGENT_TCP_PORT) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (!inet_aton(ip, &address.sin_addr) ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, SOMAXCONN) || daemon(0, 0))
		err(1, "cannot listen on %s", ip);
	signal(SIGCHLD, SIG_IGN);
	while ((port = accept(listener, NULL, NULL)) < 0 || fork())
		close(port);

	signal(SIGCHLD, SIG_DFL);
	close(listener);
	tune_connection(port);
	clearenv();
	one_command = true;
	relay();
}

int main(int argc, char **argv)
{
	uint8_t booted = 0;

	if (argc == 3 && !strcmp(argv[1], "--listen"))
		serve_cluster(argv[2]);
	if (argc != 2)
		errx(2, "usage: agent PORT | --listen ADDRESS");
	port = open(argv[1], O_RDWR);
	if (port < 0)
		err(1, "%s", argv[1]);
	reply(EXIT, &booted, 1);
	relay();
}
