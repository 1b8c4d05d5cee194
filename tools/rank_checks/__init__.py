"""The comparisons that `rank_check.py` runs.

To add some, put a module in this folder and mark its functions with `registry.check`. Every rank calls a
check, with no arguments, in dygraph mode, on its own GPU place, and with fresh programs, scope and names.
A check raises if it fails, and may return a line that says what it measured.

    @check(ranks=2)
    def data_parallel() -> str:
        ...
        return assert_same(Run(losses, weights), train_alone())
"""
