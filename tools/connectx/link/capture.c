// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes the frames on the cable to a pcap file. Wireshark reads InfiniBand frames from such
 * a file only inside Endace's record format, ERF.
 */
#include <err.h>
#include <stdio.h>
#include <time.h>

#include "link/link.h"

#define PCAP_NANOSECONDS	0xa1b23c4d
#define LINKTYPE_ETHERNET	1
#define LINKTYPE_ERF		197
#define ERF_INFINIBAND		21
#define ERF_VARYING_LENGTH	0x04

struct pcap_header {
	u32 magic;
	u16 major, minor;
	u32 reserved[2];
	u32 snap_length;
	u32 link_type;
};

struct pcap_record {
	u32 seconds, nanoseconds;
	u32 captured_length, length;
};

struct erf_record {
	__le64 time;		/* seconds, with 32 bits of fraction */
	u8 type, flags;
	__be16 record_length, lost, wire_length;
	u8 frame[MAX_FRAME];
};

static FILE *file;
static const char *file_name;
static bool is_ethernet;

/* The file is whole after each frame, so it can be read while the cards run. */
static void flush(void)
{
	if (fflush(file) || ferror(file))
		err(EXIT_FAILURE, "cannot write %s", file_name);
}

void capture_start(const char *path, bool ethernet)
{
	struct pcap_header header = {
		.magic = PCAP_NANOSECONDS, .major = 2, .minor = 4, .snap_length = UINT16_MAX,
		.link_type = ethernet ? LINKTYPE_ETHERNET : LINKTYPE_ERF,
	};

	file = fopen(path, "we");
	if (!file)
		err(EXIT_FAILURE, "cannot write %s", path);
	file_name = path;
	is_ethernet = ethernet;
	fwrite(&header, sizeof(header), 1, file);
	flush();
}

static void write_record(const struct timespec *time, const void *bytes, size_t length)
{
	struct pcap_record record = { time->tv_sec, time->tv_nsec, length, length };

	fwrite(&record, sizeof(record), 1, file);
	fwrite(bytes, length, 1, file);
	flush();
}

static void write_erf_record(const struct timespec *time, const u8 *frame, size_t length)
{
	struct erf_record erf = {
		.time = htole64((u64)time->tv_sec << 32 |
				((u64)time->tv_nsec << 32) / NSEC_PER_SEC),
		.type = ERF_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
	};

	memcpy(erf.frame, frame, length);
	length = infiniband_add_crcs(erf.frame, length);
	erf.wire_length = htobe16(length);
	erf.record_length = htobe16(offsetof(struct erf_record, frame) + length);
	write_record(time, &erf, be16toh(erf.record_length));
}

void capture_frame(const u8 *frame, size_t length)
{
	struct timespec time;

	if (!file)
		return;
	clock_gettime(CLOCK_REALTIME, &time);
	if (is_ethernet)
		write_record(&time, frame, length);
	else
		write_erf_record(&time, frame, length);
}
