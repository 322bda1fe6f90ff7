// SPDX-License-Identifier: GPL-2.0-only
/* Reads words, numbers and rates from the current line, and skips the blanks between them. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "parse.h"

/* Skips blanks, and returns whether the line ends there. Some callers want only the skip. */
bool at_end(struct parser *p)
{
	p->at += strspn(p->at, BLANKS);
	return !*p->at;
}

noreturn void unexpected(struct parser *p, const char *what)
{
	if (at_end(p))
		die_at(p->place, "expected %s, but the line ends", what);
	die_at(p->place, "expected %s, found '%.40s'", what, p->at);
}

bool accept_char(struct parser *p, char c)
{
	if (at_end(p) || *p->at != c)
		return false;
	p->at++;
	return true;
}

void expect_char(struct parser *p, char c)
{
	char what[] = { '\'', c, '\'', '\0' };

	if (!accept_char(p, c))
		unexpected(p, what);
}

void expect_end(struct parser *p)
{
	if (!at_end(p))
		unexpected(p, "the end of the line");
}

bool accept_word(struct parser *p, const char *word)
{
	size_t len = strlen(word);

	if (at_end(p) || strncasecmp(p->at, word, len) || isalpha((unsigned char)p->at[len]))
		return false;
	p->at += len;
	return true;
}

bool accept_key(struct parser *p, const char *key)
{
	if (!accept_word(p, key))
		return false;
	expect_char(p, '=');
	return true;
}

/* Returns a copy of the next word. */
char *expect_value(struct parser *p)
{
	int len;

	if (at_end(p))
		unexpected(p, "a value");
	len = strcspn(p->at, BLANKS);
	p->at += len;
	return format("%.*s", len, p->at - len);
}

__u64 expect_number(struct parser *p, int base, __u64 max, const char *what)
{
	size_t len = 0;
	__u64 value;
	char *digits;

	at_end(p);
	while (isalnum((unsigned char)p->at[len]))
		len++;
	digits = format("%.*s", (int)len, p->at);
	if (!parse_number(digits, base, max, &value))
		unexpected(p, what);
	free(digits);
	p->at += len;
	return value;
}

/* "4x", or ibnetdiscover's "??" for a width that it does not know, which gives 0. */
static bool accept_width(struct parser *p, unsigned int *lanes)
{
	size_t len;

	at_end(p);
	len = strspn(p->at, "0123456789");
	if (!strncmp(p->at, "??", 2)) {
		*lanes = 0;
		p->at += 2;
		return true;
	}
	if (len < 1 || len > 2 || tolower((unsigned char)p->at[len]) != 'x')
		return false;
	*lanes = strtoul(p->at, NULL, 10);
	if (!is_width(*lanes))
		return false;
	p->at += len + 1;
	return true;
}

/* A speed's name. XDR, and ibnetdiscover's "???" for an unknown speed, give NR_SPEEDS. */
static bool accept_speed(struct parser *p, enum speed *speed)
{
	char *word;
	bool found;

	at_end(p);
	word = format("%.*s", (int)strcspn(p->at, BLANKS), p->at);
	found = parse_speed(word, speed);
	if (!strcasecmp(word, "XDR") || !strcmp(word, "???")) {
		*speed = NR_SPEEDS;
		found = true;
	}
	if (found)
		p->at += strlen(word);
	free(word);
	return found;
}

/*
 * Reads "4xEDR" or "4x EDR". An unknown width becomes 4x, and a speed that softhca lacks
 * becomes NDR. Such a rate counts only if the cable's other end gives no rate.
 */
bool accept_rate(struct parser *p, struct port_line *line)
{
	char *start = p->at;
	struct rate rate;

	if (!accept_width(p, &rate.width) || !accept_speed(p, &rate.speed)) {
		p->at = start;
		return false;
	}
	line->rate_given = rate.width && rate.speed != NR_SPEEDS;
	if (!rate.width)
		rate.width = 4;
	if (rate.speed == NR_SPEEDS)
		rate.speed = NDR;
	line->rate = rate;
	if (!line->rate_given && !p->warned_of_rate) {
		warn_at(p->place, "softhca has no such rate; using %ux%s, and the like elsewhere",
			rate.width, speed_names[rate.speed]);
		p->warned_of_rate = true;
	}
	return true;
}
