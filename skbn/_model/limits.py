"""The sizes past which skbn refuses instead of running out of memory. docs/limits.md lists them."""

MAX_STATES = 10_000
MAX_COLUMNS = 10_000
MAX_PARENTS = 32
MAX_PROBABILITIES = 2**25  # stored in one network
MAX_QUERY_ENTRIES = 2**25  # in all the intermediate tables of one query
MAX_ROW_ENTRIES = 2**18  # the same for one row of a table, before sampling takes over
# What one step of EM may multiply in all, or else per row on average, before sampling takes over.
EM_ENTRIES, EM_ENTRIES_PER_ROW = 2**24, 2**12
MAX_FILE_BYTES = 2**28  # after decompression
MAX_TOTAL_WEIGHT = 1e15  # beyond it, a double no longer tells one more row apart


def check_size(node: object, n_entries: int) -> None:
    if n_entries > MAX_PROBABILITIES:
        raise ValueError(
            f"With the table of {node!r}, the network needs more than {MAX_PROBABILITIES:,} "
            "probabilities, which is the limit. Use fewer parents or fewer states."
        )
