"""Record what the public interface returns, to show that a change alters none of it.

    python -m tests.outputs record before.pkl [PATTERN]
    python -m tests.outputs record after.pkl [PATTERN]
    python -m tests.outputs compare before.pkl after.pkl

PATTERN is a regular expression, searched for in the cases' names. Recordings are only
comparable if they come from the same cases, machine and versions of the dependencies.

A module's `CASES` are generators, which yield names and functions of no arguments.
A function within what one returns is called too, and may fail or warn on its own.
"""
