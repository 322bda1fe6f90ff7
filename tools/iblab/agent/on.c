// SPDX-License-Identifier: GPL-2.0-only
/*
 * on NODE [COMMAND [ARG]...]: runs a command on another host of iblab's cluster, as the same
 * user, in the same folder and with the same environment. It reaches that host's agent over
 * Ethernet, so it works whatever state the fabric is in.
 */
#include <err.h>
#include <limits.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <termios.h>
#include <unistd.h>

#include "message.h"

static const char *node;
static int agent;
static struct termios usual_modes;

static void connect_agent(void)
{
	struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM }, *found;
	char name[NI_MAXHOST];

	snprintf(name, sizeof(name), "%s-eth", node);
	if (getaddrinfo(name, NULL, &hints, &found))
		errx(FAILED, "there is no host '%s'", node);
	((struct sockaddr_in *)found->ai_addr)->sin_port = htons(AGENT_TCP_PORT);
	agent = socket(AF_INET, SOCK_STREAM, 0);
	if (connect(agent, found->ai_addr, found->ai_addrlen))
		err(FAILED, "cannot reach %s", node);
	tune_connection(agent);
	/* If we are killed, the agent must learn of it ahead of any input that it has not read. */
	setsockopt(agent, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
}

static void request(enum message type, const void *payload, size_t length)
{
	if (!send_message(agent, type, payload, length))
		errx(FAILED, "%s has gone", node);
}

static void send_user(void)
{
	static uint32_t ids[2 + NGROUPS_MAX];

	ids[0] = getuid();
	ids[1] = getgid();
	request(USER, ids, (2 + getgroups(NGROUPS_MAX, ids + 2)) * sizeof(*ids));
}

static void send_command(const char *streams, char **argv)
{
	char *text, *directory = get_current_dir_name();
	size_t length;
	FILE *words = open_memstream(&text, &length);

	if (!words || !directory)
		err(FAILED, "cannot find the working directory");
	fprintf(words, "%s%c%s%c", streams, 0, directory, 0);
	for (char **variable = environ; *variable; variable++)
		if (**variable)
			fprintf(words, "%s%c", *variable, 0);
	fputc(0, words);
	for (; *argv; argv++)
		fprintf(words, "%s%c", *argv, 0);
	fclose(words);
	request(RUN, text, length);
}

static void restore_terminal(void)
{
	tcsetattr(STDIN_FILENO, TCSADRAIN, &usual_modes);
}

/* The command gets each key as it is typed, Ctrl-C too. */
static void take_terminal(void)
{
	struct winsize window = {};
	struct termios raw;

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	request(WINDOW, &window, sizeof(window));
	tcgetattr(STDIN_FILENO, &usual_modes);
	raw = usual_modes;
	cfmakeraw(&raw);
	tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
	atexit(restore_terminal);
}

/* A process of its own sends the input, so that a command which takes none holds up no output. */
static void relay_input(void)
{
	static char chunk[CHUNK];
	pid_t parent = getpid();
	ssize_t length;

	if (fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* In the background, a read from the terminal then fails instead of stopping us. */
	signal(SIGTTIN, SIG_IGN);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	while (getppid() == parent && (length = read(STDIN_FILENO, chunk, sizeof(chunk))) > 0)
		if (!send_message(agent, INPUT, chunk, length))
			break;
	send_message(agent, INPUT, NULL, 0);
	_exit(0);
}

static int relay_output(void)
{
	struct header header;
	uint8_t *payload;

	while ((payload = receive_message(agent, &header))) {
		FILE *stream = header.type == OUTPUT ? stdout : stderr;

		if (header.type == EXIT)
			return *payload;
		if (fwrite(payload, 1, header.length, stream) != header.length || fflush(stream))
			err(FAILED, "cannot write the output");
		free(payload);
	}
	errx(FAILED, "%s has gone", node);
}

int main(int argc, char **argv)
{
	char shell[] = "bash";
	bool terminal = isatty(STDOUT_FILENO);
	/* Only a shell takes the keyboard: a script may have several commands running at once. */
	bool keyboard = argc == 2 && terminal && isatty(STDIN_FILENO);

	if (argc < 2 || *argv[1] == '-')
		errx(FAILED, "usage: on NODE [COMMAND [ARG]...]");
	node = argv[1];
	connect_agent();
	send_user();
	if (keyboard)
		take_terminal();
	send_command(keyboard ? "tts" : terminal ? "ptp" : "ppp",
		     argc == 2 ? (char *[]){ shell, NULL } : argv + 2);
	relay_input();
	return relay_output();
}
