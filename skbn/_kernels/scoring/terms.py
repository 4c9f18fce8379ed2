"""The terms of the formula as searches use them, for whole counts and for weighted ones.

They are rounded to a power-of-two `grid` so fine that it changes no decision, and so coarse that
their sums are exact. Equivalent graphs then tie exactly, whatever the order of rows and states.
"""

from skbn._kernels.jit import by_class
from skbn._kernels.scoring import term_curve, term_tables
from skbn._kernels.scoring.term_curve import TermCurve
from skbn._kernels.scoring.term_tables import TermTables

Terms = TermTables | TermCurve

# (terms, prior, largest_count, n_wanted) -> the table of a prior count, good for counts up to the
# largest. It stays valid through the next `n_wanted - 1` calls, if those count down in turn.
find_table = by_class({TermTables: term_tables.find_table, TermCurve: term_curve.find_table})
# (terms, table, counts, largest_count) -> the sum of the terms of `counts`.
sum_terms = by_class({TermTables: term_tables.sum_terms, TermCurve: term_curve.sum_terms})
# (terms, tables, counts, largest_count, sums) adds the term of each count to a sum of its own.
add_terms = by_class({TermTables: term_tables.add_terms, TermCurve: term_curve.add_terms})
