"""The sizes past which skbn refuses instead of running out of memory. docs/limits.md lists them."""

MAX_STATES = 10_000
MAX_COLUMNS = 10_000
MAX_PARENTS = 32
MAX_PROBABILITIES = 2**25  # stored in one network
MAX_QUERY_ENTRIES = 2**25  # in all the intermediate tables of one query
MAX_ROW_ENTRIES = 2**18  # the same for one row of a table, before sampling takes over
MAX_FILE_BYTES = 2**28  # after decompression
