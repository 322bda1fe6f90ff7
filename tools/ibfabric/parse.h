/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of the topology parser share.
 *
 *   parse.c          goes through the lines, and decides what kind each is
 *   parse_records.c  "records", one per node: ibnetdiscover's usual output, and ibsim's files
 *   parse_state.c    what ibfabric adds to records: machines, power, pace and faults
 *   parse_ports.c    a "report", with one line per port: the output of ibnetdiscover -p
 *   parse_tokens.c   the words, numbers and rates within a line
 *   parse_cables.c   defines the nodes, and at the end connects them
 *
 * A line may name a node that is defined later. So each cable is first saved as a
 * struct port_line, and the cables are made when the whole file has been read.
 */
#ifndef IBFABRIC_PARSE_H
#define IBFABRIC_PARSE_H

#include "ibfabric.h"

#define BLANKS		" \t\f\v"
#define ANY_RECORD_LINE	"a node (Switch, Ca, Hca, Rt), a [port] or a setting"

/* A cable, as one line of the file gives it. */
struct port_line {
	struct port *port;
	const char *peer;	/* the name of the node at the far end */
	unsigned int peer_port;
	__u64 peer_guid;	/* of that port; 0 if the line has none */
	struct rate rate;
	bool rate_given;	/* the line states a rate that softhca has */
	struct cable_state state;
	bool state_given;
	struct place place;
};

struct parser {
	struct topology *topo;
	struct place place;
	char *at;		/* the rest of the line */
	unsigned int depth;	/* of includes */
	bool warned_of_rate;
	struct port_line *lines;
	size_t nr_lines;

	/* parse_ports.c */
	struct report_line *report;
	size_t nr_report_lines;

	/* parse_records.c */
	char *comment;		/* the line's comment, which is not part of @at */
	struct node *node;	/* the latest node, to which port lines belong */
	/* Settings that apply only to the next node */
	__u64 guid[NODE_TYPES];
	__u64 port0_guid;
	__u64 system_guid;
	bool off;
	/* Settings that apply to all later nodes */
	unsigned int vendor_id;
	unsigned int device_id;
	struct rate rate;
	char *machine;
	struct place unused_setting;	/* a machine= or power= that no node has followed yet */
};

/* parse.c */
void parse_file(struct parser *p, const char *path, const struct place *included_at);

/* parse_tokens.c. If the item is not next, accept_*() return false and expect_*() exit. */
bool at_end(struct parser *p);
noreturn void unexpected(struct parser *p, const char *what);
bool accept_char(struct parser *p, char c);
void expect_char(struct parser *p, char c);
void expect_end(struct parser *p);
bool accept_word(struct parser *p, const char *word);
bool accept_key(struct parser *p, const char *key);
char *expect_value(struct parser *p);
__u64 expect_number(struct parser *p, int base, __u64 max, const char *what);
bool accept_rate(struct parser *p, struct port_line *line);

/* parse_records.c */
bool is_record_line(const char *line);
void parse_record_line(struct parser *p);

/* parse_state.c */
bool accept_state_setting(struct parser *p);
bool accept_cable_state(struct parser *p, struct port_line *line);

/* parse_ports.c */
bool is_report_line(const char *line);
void parse_report_line(struct parser *p);
void finish_report(struct parser *p);

/* parse_cables.c */
struct node *define_node(struct parser *p, const char *name, enum node_type type,
			 unsigned int nr_ports);
void describe_node(struct node *node, const char *description);
struct port *checked_port(struct node *node, unsigned int num, struct place place);
void set_port_guid(struct port *port, __u64 guid, struct place place);
void add_port_line(struct parser *p, const struct port_line *line);
void make_cables(struct parser *p);

#endif
