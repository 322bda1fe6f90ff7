# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# rdma-core's Python suite on the first card, with each core.

suite() {
	# Two tests of on-demand paging want huge pages.
	huge_pages 8
	run_suite "$CORE" mlx5_0 "$SERVER_GID" >"$CORE.log" 2>&1
	diag "$CORE: $(suite_counts "$CORE")"
	diag "$CORE, test_mlx5_*: $(suite_counts <(grep test_mlx5_ "$CORE"))"
	huge_pages 0
}

# The model has no flow meters, nor flow tables for RDMA. Newer releases have two tests that
# fail on such a card, where they should skip.
none_fails() {
	! grep ^failed ours | grep -vE '\.(test_flow_meter|test_flow_table_drop)$' ||
		! grep -E -A25 '^(ERROR|FAIL):' ours.log
}

# compare_suites MLX5_PASSES
compare_suites() {
	on_each_core suite
	check "each test has the same result on both cores" \
		diff distro <(grep -v export_dmabuf_fd ours)
	check "none fails that the model has the features for" none_fails
	check "at least $1 of test_mlx5_* pass" at_least "$1" <(grep test_mlx5_ ours)
}
