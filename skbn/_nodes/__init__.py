"""The kinds of node: what each holds, and how it is fitted."""
