"""Prints what the model did, summed over all workers, so that a run of mere refusals cannot pass for a test."""

from collections import Counter

ENDINGS = ("ok", "refused", "failed", "killed")
LISTS = {"pause": 1, "config": 1, "mishap": 10, "refusal": 12, "failure with no mishap": 12, "broken": 30}
"""How many of the commonest to show."""


def pytest_terminal_summary(terminalreporter):
    tally, write = Counter(), terminalreporter.write_line
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for key, count in dict(getattr(report, "user_properties", ())).get("model", ()):
            tally[tuple(key)] += count
    if not (operations := {key[1:]: count for key, count in tally.items() if key[0] == "operation"}):
        return
    terminalreporter.section(f"the model: {sum(operations.values())} operations")
    write(" " * 12 + "".join(f"{ending:>9}" for ending in ENDINGS))
    for label in [*sorted({label for label, _ in operations}), "all"]:
        counts = [sum(n for key, n in operations.items() if label in (key[0], "all") and key[1] == e) for e in ENDINGS]
        write(f"{label:12}" + "".join(f"{count:9}" for count in counts))
    for heading, most in LISTS.items():
        for key, count in Counter({key: n for key, n in tally.items() if key[0] == heading and n}).most_common(most):
            write(f"{count:6} {heading}: {key[1]}")
