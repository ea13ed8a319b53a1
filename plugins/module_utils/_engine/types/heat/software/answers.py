"""What a guest says of one run of a config. All of it is untrusted."""

from __future__ import annotations

import json
import re
from typing import Any

from ....cloud.endpoint import Body
from ....text import printable
from ....values import MASK, reveal, scrub, taint
from ..signals.tally import is_deeper

STDOUT, STDERR, STATUS_CODE = STANDARD_OUTPUTS = ("deploy_stdout", "deploy_stderr", "deploy_status_code")
MOST_REPLY_BYTES = 1024 * 1024
_KEPT_OF_A_STREAM = 64 * 1024
_QUOTED, _QUOTED_LINES, _DEEPEST = 1500, 20, 20
_SIGNATURE = re.compile(r"(temp_url_sig(?:=|%3D))[\w%:-]+", re.IGNORECASE)


def _refuse(word: str) -> None:
    raise ValueError(word)


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_cleaned, value))
    # JSON can spell half a surrogate pair, which no encoding takes.
    return _SIGNATURE.sub(rf"\1{MASK}", value.encode(errors="replace").decode()) if isinstance(value, str) else value


def _stream(value: Any) -> str | None:
    if value is None:
        return None
    # Masked before it is cut, or a cut could leave the end of a secret.
    text = scrub((value if isinstance(value, str) else json.dumps(value))[-2 * _KEPT_OF_A_STREAM :], foreign=False)
    return text[-_KEPT_OF_A_STREAM:]


def _end_of(text: str | None) -> str:
    lines = scrub((text or "")[-4 * _QUOTED :])[-_QUOTED:].strip().splitlines()[-_QUOTED_LINES:]
    return printable("\n".join(lines))


def read_answer(body: bytes, outputs: list[Body], secrets: set[str]) -> Body:
    """The run's `outputs`, or the words for its `failure`. The rules are Heat's."""
    if len(body) > MOST_REPLY_BYTES:
        return {"failure": f"its reply is larger than {MOST_REPLY_BYTES >> 20} MiB"}
    try:
        said = json.loads(body, parse_constant=_refuse) if body.strip() else {}
    except (ValueError, RecursionError):
        return {"failure": "its reply is not JSON"}
    if not isinstance(said, dict) or is_deeper(said, _DEEPEST):
        return {"failure": f"its reply is not a JSON object, or is nested more than {_DEEPEST} deep"}
    said, outputs = _cleaned(said), reveal(outputs)
    code, stdout, stderr = said.get(STATUS_CODE), _stream(said.get(STDOUT)), _stream(said.get(STDERR))
    faults = [f"it exited with status {_end_of(str(code))[-40:]}"] if code and str(code) != "0" else []
    errors = (each["name"] for each in outputs if each.get("error_output") and each["name"] in said)
    faults += [f"its error output {name} is '{_end_of(_stream(said[name]))}'" for name in errors]
    if faults:
        name, text = ("stderr", _end_of(stderr)) if _end_of(stderr) else ("stdout", _end_of(stdout))
        return {"failure": ", and ".join(faults) + (f". The end of its {name}: {text}" if text else "")}
    named = {each["name"]: taint(said[each["name"]], secrets) for each in outputs if each["name"] in said}
    return {"outputs": named | {STDOUT: stdout, STDERR: stderr, STATUS_CODE: code}}


def read_ssh_answer(reply: Body, outputs: list[Body], secrets: set[str]) -> Body:
    """With `deploy_trouble`, the config was not seen to end."""
    if "deploy_trouble" in reply:
        return {"failure": _end_of(_stream(_cleaned(str(reply["deploy_trouble"])))).rstrip(".")}
    return read_answer(json.dumps(reply, ensure_ascii=False).encode(errors="replace"), outputs, secrets)
