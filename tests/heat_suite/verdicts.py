"""What each test is known to do, and what a run's results mean beside that."""

from pathlib import Path

FILE = Path(__file__).with_name("verdicts.tsv")
PASSES, FAILS, DOES_NOT_APPLY = "passes", "fails", "does not apply"


def read(file: Path = FILE) -> dict[str, str]:
    rows = [line.split("\t") for line in file.read_text().splitlines()]
    assert all(row[1] in (PASSES, FAILS, DOES_NOT_APPLY) for row in rows), f"{file} has an unknown verdict"
    return {name: verdict for name, verdict, *_ in rows}


def record(passed: set[str], file: Path = FILE) -> None:
    """Notes that these pass. A test loses that verdict only by an edit."""
    rows = {line.split("\t")[0]: line for line in file.read_text().splitlines()}
    rows |= {name: f"{name}\t{PASSES}" for name in passed}
    file.write_text("".join(f"{rows[name]}\n" for name in sorted(rows)))


def summary(known: dict[str, str], failures: dict[str, str | None]) -> tuple[list[str], bool]:
    """The last lines of a run, and whether all still pass that did. One that was not found does not."""
    passed = {name for name, failure in failures.items() if failure is None}
    passing = {name for name, verdict in known.items() if verdict == PASSES}
    lines = [f"Passes now, which --record notes: {name}" for name in sorted(passed - passing)]
    lines += [
        f"NO LONGER PASSES: {name}: {failures.get(name, 'it was not found')}" for name in sorted(passing - passed)
    ]
    return [*lines, f"{len(passed)} passed, {len(failures) - len(passed)} failed"], passing <= passed
