"""Runs Heat's own functional tests against the collection, on the sandbox. See README.md."""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from tests.heat_suite import running, verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the tests whose names hold one of these")
    parser.add_argument("--jobs", type=int, default=4, help="how many run at once; they mostly wait")
    parser.add_argument("--record", action="store_true", help="note in verdicts.tsv the tests that pass")
    parser.add_argument("--only", choices=(verdicts.PASSES, verdicts.FAILS), help="run only those with this verdict")
    arguments = parser.parse_args()
    recorded = verdicts.read()

    def is_chosen(name: str) -> bool:
        is_named = not arguments.words or any(word in name for word in arguments.words)
        return is_named and arguments.only in (None, recorded.get(name, verdicts.FAILS))

    known = {name: verdict for name, verdict in recorded.items() if is_chosen(name)}
    names = [name for name in running.cases() if is_chosen(name) and known.get(name) != verdicts.DOES_NOT_APPLY]
    if not names:
        parser.error("no test that applies has such a name")
    failures = {}
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        for name, failure in zip(names, pool.map(running.failure_of, names), strict=True):
            failures[name] = failure
            print(f"FAIL {name}: {failure}" if failure else f"ok   {name}", flush=True)
            if arguments.record and not failure:
                verdicts.record({name})
    lines, all_still_pass = verdicts.summary(known, failures)
    print("", *lines, sep="\n")
    return 0 if all_still_pass else 1


if __name__ == "__main__":
    sys.exit(main())
