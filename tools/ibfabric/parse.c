// SPDX-License-Identifier: GPL-2.0-only
/*
 * Going through the lines of a topology file.
 *
 * A topology often comes inside a terminal's log or a mail, so stray lines before and after
 * it are skipped. A stray line in its middle is an error, and so is any line that looks like
 * a damaged line of a topology: skipping it could lose a cable.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "parse.h"

/* Regular expressions for what is left of each kind of line when its start is damaged. */
#define PORT_PIECE	"\"\\s*\\[[0-9]|^\\[[0-9].*\""
#define NODE_PIECE	"(^\\w+|Switch|Ca|Hca|Rt)\\s+[0-9]+\\s+\""
#define SETTING_PIECE	"(guid|vendid|devid)=|^[a-z]+\\s*=|^(vendid|devid|[a-z]+guids?)\\b"
#define RATE_PIECE	"[0-9]x[SDQFEHNX]DR"
#define REPORT_PIECE	"(SW|CA|RT)\\s+[0-9]+\\s+[0-9]+\\s+0x"

/* The stray lines that have come since the last line of the topology. */
struct stray_lines {
	const char *first;		/* the text of the first; NULL if there are none */
	struct place place;		/* where the first is */
	unsigned int last;		/* the line number of the last */
};

/* Is @line a heading of ibnetdiscover -g, the progress of -s, or one of its warnings? */
static bool is_tool_output(const char *line)
{
	static struct pattern tool_output = {
		.text = "^((Non-)?Chassis\\b|Hostname:|ibwarn:|DR path )|query_smp\\.c:",
		.ignore_case = true,
	};

	return pattern_matches(&tool_output, line);
}

/* ibsim's files may hold "do COMMAND", for its console. */
static bool is_console_command(const char *line)
{
	return !strncmp(line, "do", 2) && isblank((unsigned char)line[2]);
}

/* @line does not start like a line of a topology. Does it contain a piece of one? */
static bool is_damaged(const char *line)
{
	static struct pattern piece = {
		.text = PORT_PIECE "|" NODE_PIECE "|" SETTING_PIECE "|" RATE_PIECE "|" REPORT_PIECE,
	};

	return pattern_matches(&piece, line);
}

static noreturn void die_bad_line(struct place place, const char *line, const char *why)
{
	die_at(place, "expected " ANY_RECORD_LINE ", found '%.40s'%s", line, why);
}

static void skip_stray_lines(struct stray_lines *stray, const char *where)
{
	if (stray->last == stray->place.line)
		warn_at(stray->place, "passed over this line, %s the topology", where);
	else
		warn_at(stray->place, "passed over lines %u to %u, %s the topology",
			stray->place.line, stray->last, where);
	stray->first = NULL;
}

/* Deals with a line that is neither a record's nor a report's. */
static void parse_other_line(struct parser *p, struct stray_lines *stray)
{
	if (is_console_command(p->at)) {
		warn_at(p->place, "ibsim's console commands are not run");
		return;
	}
	if (is_tool_output(p->at))
		return;
	if (is_damaged(p->at))
		die_bad_line(p->place, p->at, "");
	if (!stray->first) {
		stray->first = p->at;
		stray->place = p->place;
	}
	stray->last = p->place.line;
}

/* The file's text is never freed, because saved port lines point into it. */
void parse_file(struct parser *p, const char *path, const struct place *included_at)
{
	char *rest = read_text(path, included_at);
	struct stray_lines stray = {};
	bool started = false;

	p->place = (struct place){ .file = strcmp(path, "-") ? path : "standard input" };
	while ((p->at = strsep(&rest, "\n"))) {
		bool is_report;

		p->place.line++;
		if (at_end(p) || *p->at == '#')
			continue;
		is_report = is_report_line(p->at);
		if (!is_report && !is_record_line(p->at)) {
			parse_other_line(p, &stray);
			continue;
		}

		if (stray.first && started)
			die_bad_line(stray.place, stray.first, ", in the middle of the topology");
		if (stray.first)
			skip_stray_lines(&stray, "before");
		started = true;
		if (is_report)
			parse_report_line(p);
		else
			parse_record_line(p);
	}
	if (stray.first && !started)
		die_bad_line(stray.place, stray.first,
			     "; the file is not from ibnetdiscover, ibnetdiscover -p or ibsim");
	if (stray.first)
		skip_stray_lines(&stray, "after");
}

void parse_topology(struct topology *topo, const char *path)
{
	/* ibsim's defaults, so that a file means the same fabric in both. */
	static const __u64 first_guids[NODE_TYPES] = { 0x100000, 0x200000, 0x300000 };
	struct parser p = { .topo = topo, .rate = { 4, SDR } };

	parse_file(&p, path, NULL);
	if (!topo->nr_nodes && !p.nr_report_lines)
		die("%s defines no node", p.place.file);
	if (topo->nr_nodes && p.nr_report_lines)
		die("%s has both records of nodes and a report of ibnetdiscover -p; keep one",
		    p.place.file);
	finish_report(&p);
	if (p.unused_setting.file)
		die_at(p.unused_setting, "this applies to the node that follows, and none does");
	if (p.machine && !topo->nodes[0]->machine)
		die_at(topo->nodes[0]->place, "\"%s\" comes before the first machine= line",
		       topo->nodes[0]->name);
	free(p.machine);
	make_cables(&p);
	if (p.nr_report_lines && p.nr_lines < 2 * topo->nr_cables)
		warn_at((struct place){}, "%s lists some cables from one end only; is it complete?",
			p.place.file);
	assign_guids(topo, first_guids);
}
