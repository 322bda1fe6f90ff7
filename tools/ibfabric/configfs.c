// SPDX-License-Identifier: GPL-2.0-only
/* softhca's configfs tree. Once it is entered, paths are relative to NODES_DIR. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <unistd.h>

#include "ibfabric.h"

#define ATTR_SIZE	4096

static int nodes_fd, start_fd;

static void load_softhca(void)
{
	if (access("/sys/module/softhca", F_OK))
		run_program((const char *[]){ "modprobe", "softhca", NULL });
	if (access("/sys/module/softhca", F_OK))
		die("the softhca module is not loaded, and modprobe could not load it");
	if (access(NODES_DIR, F_OK) && mount("configfs", "/sys/kernel/config", "configfs", 0, NULL))
		die("cannot mount configfs on /sys/kernel/config: %s", strerror(errno));
}

/*
 * Changes to NODES_DIR and locks it, so that no other ibfabric sees or changes a fabric
 * that is half built. With @changing the lock is exclusive. With @load, this loads
 * softhca and mounts configfs if need be. Otherwise it returns false if NODES_DIR is
 * missing.
 */
bool enter_configfs(bool changing, bool load)
{
	if (changing && geteuid())
		die("only root can change the fabric");
	if (load && access(NODES_DIR, F_OK))
		load_softhca();
	start_fd = open(".", O_PATH);
	nodes_fd = open(NODES_DIR, O_RDONLY | O_DIRECTORY);
	if (nodes_fd < 0 && errno == ENOENT && !load)
		return false;
	if (nodes_fd < 0 || fchdir(nodes_fd) || flock(nodes_fd, changing ? LOCK_EX : LOCK_SH))
		die("cannot open %s: %s", NODES_DIR, strerror(errno));
	return true;
}

void leave_configfs(void)
{
	if (fchdir(start_fd))
		die("cannot return to the working directory: %s", strerror(errno));
	close(start_fd);
	close(nodes_fd);
}

/* Returns the name of a node's folder: its own, with '/', '%' and a leading '.' as %XX. */
char *node_dir(const struct node *node)
{
	char *dir = zalloc(3 * strlen(node->name) + 1), *out = dir;

	for (const char *s = node->name; *s; s++) {
		if (*s == '/' || *s == '%' || (*s == '.' && s == node->name))
			out += sprintf(out, "%%%02X", *s);
		else
			*out++ = *s;
	}
	return dir;
}

char *node_name_of_dir(const char *dir)
{
	char *name = zalloc(strlen(dir) + 1), *out = name;

	while (*dir) {
		int len = 0;

		if (sscanf(dir, "%%%2hhX%n", (unsigned char *)out, &len) != 1 || len != 3) {
			*out = *dir;
			len = 1;
		}
		out++;
		dir += len;
	}
	return name;
}

char *cable_dir(const struct cable *cable)
{
	char *node = node_dir(cable->ends[0]->node);
	char *dir = format("%s/cable%u", node, cable->ends[0]->num);

	free(node);
	return dir;
}

/* Says why a call on @path failed, and returns false. */
bool report_errno(const char *what, const char *path)
{
	fprintf(stderr, "ibfabric: cannot %s %s/%s: %s\n", what, NODES_DIR, path, strerror(errno));
	return false;
}

static int is_dir(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
}

/* The folders in @dir, in natural order and ended by NULL. */
char **list_dirs(const char *dir)
{
	struct dirent **entries;
	int count = scandir(dir, &entries, is_dir, versionsort);
	char **list;

	if (count < 0) {
		report_errno("list", dir);
		exit(1);
	}
	list = zalloc((count + 1) * sizeof(*list));
	for (int i = 0; i < count; i++) {
		list[i] = format("%s", entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return list;
}

void free_list(char **list)
{
	for (char **item = list; *item; item++)
		free(*item);
	free(list);
}

/* Returns an attribute's value without its newline, in a buffer that the next call reuses. */
char *get_attr(const char *dir, const char *attr)
{
	static char value[ATTR_SIZE + 1];
	char *path = format("%s/%s", dir, attr);
	int fd = open(path, O_RDONLY);
	ssize_t len = fd < 0 ? -1 : read(fd, value, ATTR_SIZE);

	if (len < 0) {
		report_errno("read", path);
		exit(1);
	}
	close(fd);
	free(path);
	if (len && value[len - 1] == '\n')
		len--;
	value[len] = '\0';
	return value;
}

bool set_attr(const char *dir, const char *attr, const char *fmt, ...)
{
	char *path = format("%s/%s", dir, attr);
	int fd = open(path, O_WRONLY), len;
	char value[ATTR_SIZE];
	va_list args;
	bool ok;

	va_start(args, fmt);
	len = vsnprintf(value, sizeof(value), fmt, args);
	va_end(args);
	value[len++] = '\n';

	ok = fd >= 0 && write(fd, value, len) == len;
	if (!ok)
		report_errno("write", path);
	if (fd >= 0)
		close(fd);
	free(path);
	return ok;
}
