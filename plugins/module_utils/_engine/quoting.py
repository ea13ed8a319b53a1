"""Finds secrets in text that quotes them: escaped, encoded, folded or cut short."""

from __future__ import annotations

import base64
import bisect
import functools
import html
import json
import re
from collections.abc import Collection, Iterator
from urllib.parse import quote, quote_plus

Span = tuple[int, int]

SHORTEST = 4
"""A secret as short as "1" turns up in every address by chance."""
UNMISTAKABLE = 8
"""A secret of this many characters is masked inside longer words too."""
_PIECE = 16
"""Fewer letters and digits in a row may be ordinary words, which a secret of many lines holds too."""
_SEED = _PIECE // 2
_CUT_UNMARKED = 250
"""Nova cuts a fault's message at 255 bytes, and does not say so."""

_MARKUP = re.compile(r"&#?\w+;|<br ?/?>")
_LETTER = re.compile(rf"{_MARKUP.pattern}|([^\W_])")
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d+(\.\d+){3}|([0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}", re.I)
_TOKEN = re.compile(r"\b(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8,}\b", re.I)
_STRAY_END, _STRAY_START = re.compile(r"[a-z]{1,3} "), re.compile(r" [a-z]{1,3}\Z")
_CUT = re.compile(r"(\.\.\.|\u2026)|['\"]|\Z")


def _escaped(text: str) -> set[str]:
    raw = text.encode(errors="replace")
    literals = repr(text), json.dumps(text), json.dumps(text, ensure_ascii=False), repr(raw)[1:]
    quoted = quote(raw), quote(raw, safe=""), quote_plus(raw)
    return {text, *quoted, *(each[1:-1] for each in literals), repr(f'{text}"')[1:-2]}


def _in_html(text: str) -> set[str]:
    whole = html.escape(text)
    bare, decimal = html.escape(text, quote=False), whole.replace("&#x27;", "&#39;")
    return {text, whole, bare, decimal, whole.replace("&#x27;", "'"), decimal.replace("&quot;", "&#34;")}


def _in_base64(text: str) -> Iterator[str]:
    """Alone, and at each of the three offsets that it can have in a longer text."""
    raw = text.encode(errors="replace")
    yield base64.b64encode(raw).decode()
    for offset in range(3):
        yield base64.b64encode(bytes(offset) + raw).decode()[(0, 2, 3)[offset] : (offset + len(raw)) * 4 // 3]


@functools.lru_cache(maxsize=8192)
def _spellings(secret: str) -> set[str]:
    found = _escaped(secret) | {" ".join(secret.split())}
    if len(secret) < 4 * _PIECE:  # a longer one is found by its letters, whatever stands between them
        found = {twice for once in found for twice in _escaped(once) | _in_html(once)}
    return {each for each in (*found, *_in_base64(secret)) if len(each) >= SHORTEST}


@functools.lru_cache(maxsize=8192)
def _letters_of(secret: str) -> str:
    """The letters and digits of each spelling, between line breaks."""
    found = {re.sub(r"[\W_]+", "", _MARKUP.sub("", each)).lower() for each in _spellings(secret)}
    return "\n".join(["", *found, ""])


def alone(secret: str) -> str:
    """A pattern for the secret. A short one or a number is not looked for inside a word, an id or an address."""
    if len(secret) >= UNMISTAKABLE and not re.fullmatch(r"[\d.]+", secret):
        return re.escape(secret)
    return rf"(?<!\w)(?<!\w[./-]){re.escape(secret)}(?![./-]?\w)"


def _as_word(secret: str) -> str:
    """As `alone`, but also as a part of a path or a host's name, and after an escape."""
    if len(secret) >= UNMISTAKABLE or re.fullmatch(r"[\d.]+", secret):
        return alone(secret)
    return rf"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%\w\w)){re.escape(secret)}(?![^\W_])"


def wholes(text: str, secrets: Collection[str], foreign: bool) -> Iterator[Span]:
    fitting = (secret for secret in secrets if len(secret) <= 2 * len(text))  # folding shortens one
    for spelling in {each for secret in fitting for each in _spellings(secret) if each in text}:
        yield from (found.span() for found in re.finditer((_as_word if foreign else alone)(spelling), text))


def pieces(text: str, secrets: Collection[str]) -> Iterator[Span]:
    """Compares letters and digits only, so that neither folding nor escaped punctuation matters."""
    known = "".join(map(_letters_of, secrets))
    ends = "\n".join(["", *{f"{each[:_PIECE]} {each[-_PIECE:]}" for each in known.split()}, ""])
    places = [found.start() for found in _LETTER.finditer(text) if found[1]]
    letters = "".join(text[place].lower()[0] for place in places)
    in_ids = {place for found in _ID.finditer(text) for place in range(*found.span())}

    def telling(start: int, end: int, least: int) -> Iterator[Span]:
        if sum(place not in in_ids for place in places[start:end]) >= least:
            yield places[start], places[end - 1] + 1

    def trimmed(start: int, end: int) -> Span:
        """A letter or two of the word before or after a piece may continue it by chance."""
        first, last = places[start], places[end - 1] + 1
        if text[first - 1 : first].isalpha() and (stray := _STRAY_END.match(text, first, last)):
            first = stray.end()
        if text[last : last + 1].isalpha() and (stray := _STRAY_START.search(text, first, last)):
            last = stray.start()
        return first, last

    for start, end in _shared(letters, known):
        if any(telling(start, end, _PIECE)):
            yield trimmed(start, end)
    for cut in _CUT.finditer(text):
        at = bisect.bisect_left(places, cut.start())
        certain = cut[1] or (not cut[0] and len(text.encode(errors="replace")) >= _CUT_UNMARKED)
        least = SHORTEST if certain else UNMISTAKABLE + 1
        for size in range(least, _PIECE):
            if size <= at and f"\n{letters[at - size : at]}" in ends:
                yield from telling(at - size, at, least)
            if cut[1] and at + size <= len(letters) and f"{letters[at : at + size]}\n" in ends:
                yield from telling(at, at + size, least)
    for token in _TOKEN.finditer(text):
        if token.start() not in in_ids and token[0].lower() in known:
            yield token.span()


def _shared(letters: str, known: str) -> list[Span]:
    """The runs of at least _PIECE letters that are known. Each holds a seed, which spares most of the searches."""
    starts = (
        start
        for seed in range(0, len(letters), _SEED)
        if letters[seed : seed + _SEED] in known
        for start in range(max(0, seed - _SEED + 1), min(seed, len(letters) - _PIECE) + 1)
    )
    return merged([(start, start + _PIECE) for start in starts if letters[start : start + _PIECE] in known])


def merged(spans: Collection[Span]) -> list[Span]:
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found
