"""Prints the share of a corpus's top-level templates that validate, and why the others do not.

    python -m tests.tools.corpus_share FOLDER [--verbose]

FOLDER holds TEMPLATES.tsv, with the columns `path`, `role` (`top` counts), `environment` and `note` (`nested-dir`
searches the folder `nested` too). No URL is fetched.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path
from unittest import mock

from ansible_collections.hearth.openstack.plugins.module_utils._engine.template import fetch, gather

from tests.support.modules import run_module

VALID, UNSUPPORTED, NEEDS_URL, INVALID = "validates", "uses an unsupported type", "needs a URL", "has a mistake"
NOT_FETCHED = "the corpus's URLs are not fetched"


def judge(folder: Path, row: dict) -> tuple[str, str, set[str]]:
    """The verdict, the message, and the unsupported types."""
    template = folder / row["path"]
    options = {"template": str(template), "environment": [str(folder / row["environment"])] * bool(row["environment"])}
    if "nested-dir" in row["note"]:
        options["search_path"] = [str(template.parent / "nested")]
    with mock.patch.object(gather, "read_url", side_effect=fetch.Unreadable(NOT_FETCHED)):
        result = run_module("template_info", options)
    message = str(result.get("msg", "")).replace(f"{folder}/", "")
    if types := {each["type"] for each in result.get("unsupported", ())}:
        return UNSUPPORTED, ", ".join(sorted(types)), types
    if not result.get("failed"):
        return VALID, "", set()
    return NEEDS_URL if NOT_FETCHED in message else INVALID, message, set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--verbose", action="store_true", help="give each template's reason in full")
    arguments = parser.parse_args()
    with open(arguments.folder / "TEMPLATES.tsv", newline="") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["role"] == "top"]
    verdicts, types = Counter(), Counter()
    for row in rows:
        verdict, message, unsupported = judge(arguments.folder, row)
        verdicts[verdict] += 1
        types.update(unsupported)
        if verdict != VALID:
            reason = " ".join(message.split())
            print(f"{row['path']}: {verdict}: {reason if arguments.verbose else reason[:160]}")
    print(f"\nOf {len(rows)} top-level templates:")
    for verdict, count in verdicts.most_common():
        print(f"{count:5} ({count / len(rows):4.0%}) {verdict}")
    print("Unsupported types, by templates:", ", ".join(f"{type} {count}" for type, count in types.most_common(12)))


if __name__ == "__main__":
    main()
