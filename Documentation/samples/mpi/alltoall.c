// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every rank sends a block to every rank, again and again, and checks each word that it gets.
 *
 * usage: alltoall [ROUNDS | FILE]	10 rounds, so many, or until FILE exists
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BLOCK_WORDS	4096

static unsigned int word(int round, int from, int to, int index)
{
	return ((round * 251U + from) * 251U + to) * BLOCK_WORDS + index;
}

static void exchange(int round, int rank, int ranks, unsigned int *out, unsigned int *in)
{
	for (int i = 0; i < ranks * BLOCK_WORDS; i++)
		out[i] = word(round, rank, i / BLOCK_WORDS, i % BLOCK_WORDS);
	MPI_Alltoall(out, BLOCK_WORDS, MPI_UNSIGNED, in, BLOCK_WORDS, MPI_UNSIGNED, MPI_COMM_WORLD);
	for (int i = 0; i < ranks * BLOCK_WORDS; i++) {
		if (in[i] != word(round, i / BLOCK_WORDS, rank, i % BLOCK_WORDS)) {
			fprintf(stderr, "rank %d: wrong data from %d\n", rank, i / BLOCK_WORDS);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
	}
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : 10, round = 0, rank, ranks, more = 1;
	unsigned int *out, *in;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	out = calloc(ranks * BLOCK_WORDS, sizeof(*out));
	in = calloc(ranks * BLOCK_WORDS, sizeof(*in));
	if (!out || !in)
		MPI_Abort(MPI_COMM_WORLD, 1);

	while (more) {
		exchange(round++, rank, ranks, out, in);
		if (!rank) {
			printf("round %d: %d ranks have the right data\n", round, ranks);
			fflush(stdout);
			more = rounds ? round < rounds : access(argv[1], F_OK);
		}
		MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
	}
	MPI_Finalize();
	return 0;
}
