/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * ibfabric builds and changes softhca's InfiniBand fabric through configfs.
 *
 * The central type is struct topology, which holds a list of nodes and their cables.
 * One comes from a file (parse.c), from the generator of fat trees (fattree.c), or from
 * the running fabric (running.c). It is then printed (show.c) or built in the kernel
 * (build.c). main.c has the table of commands, and configfs.c reads and writes the
 * kernel's files for them.
 */
#ifndef IBFABRIC_H
#define IBFABRIC_H

#include <linux/types.h>
#include <regex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdnoreturn.h>

#define ARRAY_SIZE(a)		(sizeof(a) / sizeof((a)[0]))
#define __attr(what)		__attribute__((what))
#define __printf(f, a)		__attr(format(printf, f, a))

#define MAX_NODES		49151	/* a subnet has no more unicast LIDs */
#define MAX_SWITCH_PORTS	254
#define MAX_HCA_PORTS		32
#define MAX_DESCRIPTION		64
#define MAX_NAME		80
#define DEFAULT_LIVE		16	/* how many HCAs become devices without --live */
#define MAX_DELAY_MS		60000
#define PACE_VALUES		"off, or a scale from 0.000001 to 1 such as 1/1000 or 0.1%"
#define MACHINE_VALUES		"one host's address, such as 10.0.0.1 or [fd00::1]:14791"
#define PPM			1000000	/* 100%, in parts per million */

enum node_type { NODE_HCA, NODE_SWITCH, NODE_ROUTER, NODE_TYPES };
enum speed { SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, NR_SPEEDS };
/* The order is that in which they are set, and a file's words are tried. */
enum fault { SPARE_SMPS, DROP_NTH, DUPLICATE_NTH, DROP, DUPLICATE, DELAY, NR_FAULTS };

/* The limit of a cable that is not degraded */
#define NO_LIMIT		((struct rate){ 12, NR_SPEEDS - 1 })

extern const char *const node_type_names[NODE_TYPES];
extern const char *const speed_names[NR_SPEEDS];

/* A line of a topology file, for messages. */
struct place {
	const char *file;
	unsigned int line;
};

struct rate {
	unsigned int width;	/* lanes; 0 for a link that is down */
	enum speed speed;
};

/* What has been done to a cable. */
struct cable_state {
	bool pulled;
	struct rate limit;
	unsigned int faults[NR_FAULTS];		/* 0 for none; shares are in parts per million */
};

/* What a port has counted. */
struct counts {
	__u64 sent, received;	/* bytes */
	__u64 wait;		/* PortXmitWait */
	__u64 errors;
	__u64 downed;
};

struct port {
	struct node *node;
	unsigned int num;
	__u64 guid;		/* a switch has one, in port 0 */
	struct cable *cable;
	/* Of a running fabric only: */
	unsigned int lid;
	char state[12];
	struct counts total, recent;	/* after measure_load() */
};

struct node {
	char *name;
	char *description;
	enum node_type type;
	__u64 guid;
	__u64 system_guid;
	unsigned int vendor_id;
	unsigned int device_id;
	bool enhanced_port0;
	bool live;		/* an HCA that is, or is to become, an RDMA device */
	char *device;		/* that device's name; of a running fabric only */
	char *machine;		/* "ADDRESS PORT" of the machine that has it, or NULL */
	bool remote;		/* that is another machine than this */
	bool off;
	struct place place;
	size_t index;		/* in its topology's nodes */
	unsigned int nr_ports;
	struct port ports[];	/* by number, so nr_ports + 1 of them */
};

struct cable {
	struct port *ends[2];	/* the cable's configfs folder is in the first end's node */
	struct rate rated;	/* the cable's own rate */
	struct place place;
	struct rate active;	/* the link's rate */
	struct cable_state state;
};

struct topology {
	struct node **nodes;
	size_t nr_nodes;
	struct cable **cables;
	size_t nr_cables;
	void *by_name;		/* a tsearch() tree of the nodes */
	bool running;		/* it was read from configfs */
	char *here;		/* this machine, if the nodes have machines; or NULL */
	unsigned int pace_ppm;	/* the share of their rate at which links run, or 0 */
	double seconds;		/* the interval of the ports' recent counts, or 0 */
};

/* An extended regular expression, which is compiled when it is first used. */
struct pattern {
	const char *text;
	bool ignore_case;
	bool compiled;
	regex_t regex;
};

/* util.c */
__printf(1, 2) noreturn void die(const char *format, ...);
__printf(2, 3) noreturn void die_at(struct place place, const char *format, ...);
__printf(2, 3) void warn_at(struct place place, const char *format, ...);
__printf(1, 2) char *format(const char *format, ...);
void *zalloc(size_t size);
void *grow_array(void *array, size_t used, size_t size);
bool parse_number(const char *text, int base, __u64 max, __u64 *value);
bool pattern_matches(struct pattern *pattern, const char *text);
bool run_program(const char *const *argv);
void catch_signals(void);
bool interrupted(void);

/* terminal.c */
void undo_terminal_codes(char *text);
void remove_line_prefix(char *text);

/* text.c */
void replace_all(char *text, const char *const pairs[][2], size_t nr_pairs);
char *read_text(const char *path, const struct place *included_at);

/* topology.c */
struct node *add_node(struct topology *topo, const char *name, enum node_type type,
		      unsigned int nr_ports);
struct cable *add_cable(struct topology *topo, struct port *a, struct port *b, struct rate rate);
struct node *node_by_name(const struct topology *topo, const char *name);
struct port *peer_port_of(const struct port *port);
bool is_elsewhere(const struct cable *cable);
void free_topology(struct topology *topo);
size_t count_nodes(const struct topology *topo, enum node_type type);

/* lookup.c */
struct node *find_node(const struct topology *topo, const char *word);
struct port *find_port(const struct topology *topo, const char *word);
void check_cable_is_here(const struct port *port, const char *word);

/* rate.c */
bool is_width(unsigned long lanes);
bool parse_width(const char *text, unsigned int *width);
bool parse_speed(const char *text, enum speed *speed);
bool parse_rate(const char *text, struct rate *rate);
struct rate lesser_rate(struct rate a, struct rate b);
double lane_bytes_per_second(enum speed speed);
bool parse_pace(const char *text, unsigned int *ppm);

/* fault.c */
extern const struct fault_kind {
	const char *name;	/* of its option, and in a topology file */
	const char *attr;	/* in configfs */
	unsigned int min, max;	/* PPM for a percentage, and 1 for a flag */
} fault_kinds[NR_FAULTS];

bool parse_fault(enum fault fault, const char *text, unsigned int *value);
char *describe_fault_values(enum fault fault);
bool has_faults(const struct cable *cable);

/* machines.c */
char *parse_machine(const char *text);
char *expect_machine(const char *option, const char *text);
void put_machine(const char *machine);
void split_among_machines(struct topology *topo, const char *list);
void choose_here(struct topology *topo, const char *word);
void check_same_family(const char *machine, const char *other, struct place place);
void set_machine(const struct topology *topo, struct node *node, const char *machine);

/* live.c */
void choose_live(struct topology *topo, const char *list);
const struct port *choose_sm_port(const struct topology *topo, const char *word);

/* guids.c */
void assign_guids(struct topology *topo, const __u64 first[NODE_TYPES]);
__u64 new_guid(const struct node *node);

/* parse.c */
void parse_topology(struct topology *topo, const char *path);

/* fattree.c */
void make_fat_tree(struct topology *topo, unsigned int hcas, unsigned int radix, struct rate rate);

/* show.c */
void show_summary(const struct topology *topo);
void show_text(const struct topology *topo);
void show_json(const struct topology *topo);
void show_graphviz(const struct topology *topo);
void put_rate(struct rate rate);
bool is_degraded(const struct cable *cable);

/* save.c */
void show_record(const struct node *node);
void show_topology(const struct topology *topo);

/* load.c */
void measure_load(struct topology *topo, unsigned int seconds);
double bytes_per_second(const struct topology *topo, const struct port *from);
__u64 cable_errors(const struct cable *cable, bool recent);
void top(unsigned int seconds, unsigned int count);

/* attach.c */
bool is_in_our_namespace(const struct node *node);
bool attach(const struct node *node, const char *target);

/* configfs.c */
#define NODES_DIR "/sys/kernel/config/softhca/nodes"

bool enter_configfs(bool changing, bool load);
void leave_configfs(void);
char *node_dir(const struct node *node);
char *node_name_of_dir(const char *dir);
char *cable_dir(const struct cable *cable);
char **list_dirs(const char *dir);
void free_list(char **list);
char *get_attr(const char *dir, const char *attr);
__printf(3, 4) bool set_attr(const char *dir, const char *attr, const char *format, ...);
bool report_errno(const char *what, const char *path);

/* running.c */
void load_running(struct topology *topo, bool changing, bool with_state);

/* build.c */
bool build_cable(const struct cable *cable);
bool set_cable_faults(const char *dir, const unsigned int faults[NR_FAULTS]);
bool remove_cable(const char *dir);
bool build_added_node(const struct node *node);
bool remove_node(const struct node *node);
void build_fabric(const struct topology *topo);
bool remove_fabric(void);

/* capture.c */
void capture(const char *path, const struct port *port, __u64 count, unsigned int seconds);

#endif
