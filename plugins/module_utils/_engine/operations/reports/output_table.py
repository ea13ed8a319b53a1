"""A stack's outputs. No value is cut, since people copy them."""

from __future__ import annotations

from typing import Any

from ...errors import HearthError, did_you_mean
from ...preview.render_values import inline, key_text
from ...state.records import Revision
from ...template.bundle import Bundle
from ...text import printable
from ...values import has_secret, leaves, reveal, shown, taint
from .tables import WIDTH, table

_ROOM = WIDTH - 40


def _lines(value: Any) -> list[str]:
    if isinstance(value, str):
        return [printable(line) for line in value.splitlines()] or ['""']
    if len(text := inline(value)) <= _ROOM and "\\n" not in text:
        return [text]
    if isinstance(value, dict):
        return [line for key, item in value.items() for line in _under(f"{key_text(key)}:", _lines(item))]
    return [line for item in value for line in _under("-", _lines(item))] if isinstance(value, list) else [text]


def _under(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {lines[0]}"] if len(lines) == 1 else [head, *(f"  {line}" for line in lines)]


def output_table(revision: Revision | None, only: str | None) -> list[str]:
    """A secret shows only when its output is asked for by name, and never if it came from `secret_parameters`."""
    outputs = revision.outputs if revision else {}
    if only and (revision is None or only not in outputs):
        raise HearthError(
            f"The stack has no output '{only}'.{did_you_mean(only, outputs)} "
            f"Its outputs are: {', '.join(outputs) or 'none'}."
        )
    if only and revision:
        given = {str(leaf) for leaf in leaves(dict(Bundle.from_data(revision.bundle).secret_parameters))}
        return _lines(shown(_without(reveal(outputs[only]["value"]), given - {""})))
    rows = [
        (name if number == 0 else "", line)
        for name, output in outputs.items()
        for number, line in enumerate(_lines(shown(output["value"])))
    ]
    secret = [printable(name) for name, output in outputs.items() if has_secret(output["value"])]
    hint = [f"To see a hidden value, ask for its output by name, as in hearth_output={secret[0]}."] if secret else []
    return (table(("OUTPUT", "VALUE"), rows) or ["No outputs."]) + hint


def _without(value: Any, secrets: set[str]) -> Any:
    """`taint` looks at text alone, and a secret may be a number."""
    if isinstance(value, dict):
        return {key: _without(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(item, secrets) for item in value]
    return value if taint(str(value), secrets) == str(value) else taint(str(value), secrets)
