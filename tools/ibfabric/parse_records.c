// SPDX-License-Identifier: GPL-2.0-only
/*
 * The records that ibnetdiscover prints, one for each node, with ibsim's additions:
 *
 *	caguid=0x2c90300001234
 *	Ca 2 "H-0002c90300001234"		# "description"
 *	[1](2c90300001235) "S-0002c90200400000"[7]	# ... 4xQDR
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "parse.h"

#define MAX_INCLUDE_DEPTH	8

/* Regular expressions for how each kind of line starts. */
#define PORT_START		"\\[\\s*[0-9]+\\s*(]|$)"
#define NODE_START		"(switch|h?ca|rt)(\\s+[0-9]|[0-9]*\\s*\")"
#define SETTING_START		"(vendid|devid|[a-z]+guids?|width|(ext)?speed)\\s*="
/* Only in lower case, since a log may have a line such as MACHINE=x86_64. */
#define STATE_START		"(machine|power|pace)\\s*="
#define INCLUDE_START		"include[[:blank:]\"]"

static char *expect_name(struct parser *p)
{
	char *name, *end;

	if (!accept_char(p, '"'))
		unexpected(p, "a node's name in double quotes");
	name = p->at;
	end = strchr(name, '"');
	if (!end)
		die_at(p->place, "the name \"%.40s has no closing quote", name);
	if (end == name || end - name > MAX_NAME)
		die_at(p->place, "a node's name has 1 to %u characters", MAX_NAME);
	*end = '\0';
	p->at = end + 1;
	return name;
}

/* An optional "(2c90300001235)". */
static __u64 accept_port_guid(struct parser *p)
{
	__u64 guid;

	if (!accept_char(p, '('))
		return 0;
	guid = expect_number(p, 16, UINT64_MAX, "a port GUID");
	expect_char(p, ')');
	return guid;
}

/* "[7]", and the "[ext 3]" that ibnetdiscover -g adds for a chassis. */
static unsigned int expect_port_number(struct parser *p)
{
	unsigned int num;

	expect_char(p, '[');
	num = expect_number(p, 10, UINT16_MAX, "a port number");
	expect_char(p, ']');
	if (accept_char(p, '[')) {
		if (!accept_word(p, "ext"))
			unexpected(p, "'ext'");
		expect_number(p, 10, UINT16_MAX, "an external port number");
		expect_char(p, ']');
	}
	return num;
}

/*
 * As in ibsim's manual, 1, 4 and 12 are numbers of lanes. Any other value is a PortInfo mask
 * (1 for 1x, 2 for 4x, 4 for 8x, 8 for 12x, 16 for 2x), of which the widest counts.
 */
static void expect_width(struct parser *p, struct rate *rate)
{
	const char *what = "a width (1, 4, 12, or a PortInfo mask up to 31)";
	unsigned int w = expect_number(p, 10, 31, what);

	if (!w)
		die_at(p->place, "a link cannot have width 0");
	if (w == 1 || w == 4 || w == 12)
		rate->width = w;
	else if (w & 8)
		rate->width = 12;
	else if (w & 4)
		rate->width = 8;
	else
		rate->width = w & 2 ? 4 : 2;
}

/*
 * Reads a mask of speeds, of which the fastest counts unless an extended speed (FDR or above)
 * is already set. ibnetdiscover -f prints 0 for an extended speed; as in ibsim, that means QDR.
 */
static void expect_speed(struct parser *p, struct rate *rate)
{
	static const enum speed fastest[] = { QDR, SDR, DDR, DDR, QDR, QDR, QDR, QDR };
	unsigned int mask = expect_number(p, 10, 7, "a speed (1 for SDR, 2 for DDR, 4 for QDR)");

	if (rate->speed < FDR)
		rate->speed = fastest[mask];
}

/* Reads a mask of extended speeds, of which the fastest counts. 0 means at most QDR. */
static void expect_extended_speed(struct parser *p, struct rate *rate)
{
	const char *what = "an extended speed (1 for FDR, 2 for EDR, 4 for HDR, 8 for NDR)";
	unsigned int mask = expect_number(p, 10, 15, what);

	if (!mask && rate->speed > QDR)
		rate->speed = QDR;
	for (unsigned int bit = 0; mask >> bit; bit++)
		rate->speed = FDR + bit;
}

static bool parse_setting(struct parser *p)
{
	if (accept_key(p, "vendid")) {
		p->vendor_id = expect_number(p, 0, 0xffffff, "a vendor ID of 24 bits");
	} else if (accept_key(p, "devid")) {
		p->device_id = expect_number(p, 0, 0xffff, "a device ID of 16 bits");
	} else if (accept_key(p, "sysimgguid")) {
		p->system_guid = expect_number(p, 16, UINT64_MAX, "a GUID");
	} else if (accept_key(p, "switchguid") || accept_key(p, "switchguids")) {
		p->guid[NODE_SWITCH] = expect_number(p, 16, UINT64_MAX, "a GUID");
		p->port0_guid = accept_port_guid(p);
	} else if (accept_key(p, "caguid") || accept_key(p, "hcaguid") ||
		   accept_key(p, "hcaguids")) {
		p->guid[NODE_HCA] = expect_number(p, 16, UINT64_MAX, "a GUID");
	} else if (accept_key(p, "rtguid")) {
		p->guid[NODE_ROUTER] = expect_number(p, 16, UINT64_MAX, "a GUID");
	} else if (accept_key(p, "width")) {
		expect_width(p, &p->rate);
	} else if (accept_key(p, "speed")) {
		expect_speed(p, &p->rate);
	} else if (accept_key(p, "extspeed")) {
		expect_extended_speed(p, &p->rate);
	} else if (!accept_state_setting(p)) {
		return false;
	}
	expect_end(p);
	return true;
}

/* A description may hold quotes itself, so it runs to the comment's last one. */
static void parse_node_comment(struct parser *p, struct node *node)
{
	char *start = p->comment + strspn(p->comment, BLANKS);
	char *end = strrchr(start, '"');

	if (*start != '"')
		return;
	if (end == start)
		die_at(p->place, "the description %.40s has no closing quote", start);
	*end = '\0';
	describe_node(node, start + 1);
	node->enhanced_port0 = node->type == NODE_SWITCH && strcasestr(end + 1, "enhanced");
}

/* ibnetdiscover's names are a letter, a dash and the GUID. */
static __u64 guid_in_name(const char *name)
{
	__u64 guid;

	if (strlen(name) == 18 && name[1] == '-' && parse_number(name + 2, 16, UINT64_MAX, &guid))
		return guid;
	return 0;
}

static void parse_node(struct parser *p, enum node_type type)
{
	unsigned int nr_ports = expect_number(p, 10, UINT16_MAX, "the number of ports");
	const char *name = expect_name(p);
	struct node *node;

	expect_end(p);
	node = define_node(p, name, type, nr_ports);
	node->guid = p->guid[type];
	if (!node->guid)
		node->guid = guid_in_name(name);
	node->system_guid = p->system_guid;
	node->vendor_id = p->vendor_id;
	node->device_id = p->device_id;
	node->off = p->off;
	set_machine(p->topo, node, p->machine);
	check_same_family(node->machine, p->topo->nodes[0]->machine, p->place);
	if (type == NODE_SWITCH) {
		node->ports[0].guid = p->port0_guid;
		p->port0_guid = 0;
	}
	parse_node_comment(p, node);
	p->guid[type] = 0;
	p->system_guid = 0;
	p->off = false;
	p->unused_setting = (struct place){};
	p->node = node;
}

/*
 * Looks for a rate in the comment of a port line, after the peer's description. A
 * comment that a person wrote may hold anything. If ibnetdiscover wrote it, a word such
 * as "3xQDR" means that the file is damaged.
 */
static void parse_port_comment(struct parser *p, struct port_line *line)
{
	char *statement = p->at, *quote = strrchr(p->comment, '"');
	bool from_ibnetdiscover;

	p->at = quote ? quote : p->comment;
	from_ibnetdiscover = strcasestr(p->at, "lid");
	while (!at_end(p)) {
		size_t digits = strspn(p->at, "0123456789");
		int len = strcspn(p->at, BLANKS);

		if (accept_rate(p, line))
			continue;
		if (from_ibnetdiscover && digits && tolower((unsigned char)p->at[digits]) == 'x')
			die_at(p->place, "'%.*s' is not a rate such as 4xQDR", len, p->at);
		p->at += len;
	}
	p->at = statement;
}

/* Reads one item after the peer: a rate, a state, or ibsim's w=, s= or e=. Skips lid, lmc, v=. */
static void parse_port_option(struct parser *p, struct port_line *line)
{
	if (accept_rate(p, line) || accept_cable_state(p, line))
		return;
	if (accept_word(p, "lid") || accept_word(p, "lmc") || accept_key(p, "v")) {
		expect_number(p, 0, UINT16_MAX, "a number");
		return;
	}
	if (accept_key(p, "w"))
		expect_width(p, &line->rate);
	else if (accept_key(p, "s"))
		expect_speed(p, &line->rate);
	else if (accept_key(p, "e"))
		expect_extended_speed(p, &line->rate);
	else
		unexpected(p, "a rate such as 4xQDR, w=, s=, e=, a fault or the end of the line");
	line->rate_given = true;
}

static void parse_port(struct parser *p)
{
	/* ibsim takes a peer without a port number for its port 1. */
	struct port_line line = {
		.peer_port = 1, .rate = p->rate, .state.limit = NO_LIMIT, .place = p->place,
	};

	if (!p->node)
		die_at(p->place, "a port comes before any Switch, Ca, Hca or Rt line");
	line.port = checked_port(p->node, expect_port_number(p), p->place);
	set_port_guid(line.port, accept_port_guid(p), p->place);
	line.peer = expect_name(p);
	if (!at_end(p) && *p->at == '[')
		line.peer_port = expect_port_number(p);
	line.peer_guid = accept_port_guid(p);
	parse_port_comment(p, &line);
	while (!at_end(p))
		parse_port_option(p, &line);
	add_port_line(p, &line);
}

/* A relative path starts at the including file's folder. */
static void parse_include(struct parser *p)
{
	struct place here = p->place;
	const char *slash = strrchr(here.file, '/');
	bool quoted = accept_char(p, '"');
	int len = strcspn(p->at, quoted ? "\"" : BLANKS);
	int dir_len = slash && *p->at != '/' ? slash + 1 - here.file : 0;

	if (!len)
		unexpected(p, "a file name");
	if (p->depth == MAX_INCLUDE_DEPTH)
		die_at(here, "files are included more than %u deep; is there a loop?", p->depth);
	p->depth++;
	parse_file(p, format("%.*s%.*s", dir_len, here.file, len, p->at), &here);
	p->depth--;
	p->place = here;
}

static void cut_comment(struct parser *p)
{
	bool quoted = false;
	char *end;

	for (end = p->at; *end && (quoted || *end != '#'); end++)
		quoted ^= *end == '"';
	p->comment = *end ? end + 1 : end;
	*end = '\0';
}

/*
 * Whether @line starts as a line of a record does. One word is too little to go
 * by: a log has lines such as "switch login:" and "[root@node1 ~]#".
 */
bool is_record_line(const char *line)
{
	static struct pattern start = {
		.text = "^(" PORT_START "|" NODE_START "|" SETTING_START "|" INCLUDE_START ")",
		.ignore_case = true,
	};
	static struct pattern state_start = { .text = "^" STATE_START };

	return pattern_matches(&start, line) || pattern_matches(&state_start, line);
}

void parse_record_line(struct parser *p)
{
	cut_comment(p);
	if (parse_setting(p))
		return;
	if (*p->at == '[')
		parse_port(p);
	else if (accept_word(p, "Switch"))
		parse_node(p, NODE_SWITCH);
	else if (accept_word(p, "Ca") || accept_word(p, "Hca"))
		parse_node(p, NODE_HCA);
	else if (accept_word(p, "Rt"))
		parse_node(p, NODE_ROUTER);
	else if (accept_word(p, "include"))
		parse_include(p);
	else
		unexpected(p, ANY_RECORD_LINE);
}
