"""The sizes past which skbn refuses instead of running out of memory. docs/limits.md lists them."""

MAX_STATES = 10_000  # codes are 16-bit integers
MAX_COLUMNS = 10_000  # a search keeps matrices over their pairs
MAX_PARENTS = 32  # the kernels keep sets of parents in scratch memory of this width
MAX_PROBABILITIES = 2**25  # stored in one network
MAX_JOINT_STATES = 2**25  # of the variables in one query
MAX_TREE_ENTRIES = 2**27  # that one junction tree holds at once, of at most 8 bytes each
# Work is in multiplications. Past these, an approximation takes over.
MAX_QUERY_WORK, MAX_ROW_WORK = 2**32, 2**28
HOPELESS_WORK = 2**36  # for each round of that approximation
# What one step of EM may take for one row; in all; or else per row on average.
EM_ROW_WORK, EM_WORK, EM_WORK_PER_ROW = 2**18, 2**24, 2**12
# Of the unobserved discrete parents of Gaussian variables, before sampling takes over.
MAX_QUERY_CONFIGURATIONS, MAX_ROW_CONFIGURATIONS = 2**16, 2**12
FURTHEST_TREND = 20  # times a parent's range beyond it, to which an additive node follows a trend
MAX_FILE_BYTES = 2**28  # after decompression
MAX_XML_ELEMENTS = 2**22  # each takes over a hundred bytes as an object
MAX_TOTAL_WEIGHT = 1e15  # beyond it, a double no longer tells one more row apart


def check_size(node: object, n_entries: int) -> None:
    if n_entries > MAX_PROBABILITIES:
        raise ValueError(
            f"With the table of {node!r}, the network needs more than {MAX_PROBABILITIES:,} "
            "probabilities, which is the limit. Use fewer parents or fewer states."
        )
