"""Reads a merged message as the manual tells a person to."""

import re
from collections.abc import Iterable

HEADING = re.compile(r"(\d+) messages(?:: .*)?\n_since .*_(?:\n\n|\Z)")
COUNT = re.compile(r"_\((\d+) times?(?:, (\d+) lines)?\)_(?:: (.*))?")
GAP = "{…}"


def fill(shape: str, rows: str) -> list[str]:
    texts = []
    for row in rows.split(", "):
        words, _, repeats = row.partition(" (×")
        first, *rest = shape.split(GAP)
        pairs = zip(words.split(" "), rest, strict=True)
        texts += [first + "".join(map("".join, pairs))] * int(repeats[:-1] or 1)
    return texts


def unfold(messages: Iterable[str]) -> list[str]:
    """The texts that were posted. One that did not fold comes back a paragraph at a time."""
    return [text for message in messages for text in _unfold(message)]


def _unfold(message: str) -> list[str]:
    heading = HEADING.match(message)
    if not heading:
        return [message]
    lines, texts = message[heading.end():].split("\n"), list[str]()
    while any(lines):
        count = COUNT.fullmatch(lines[-1])
        if count:
            lines.pop()
        start = (len(lines) - int(count[2]) if count and count[2] else
                 max((at + 1 for at, line in enumerate(lines) if not line), default=0))
        shape, lines = "\n".join(lines[start:]), lines[:max(start - 1, 0)]
        times = int(count[1]) if count else 1
        entry = fill(shape, count[3]) if count and count[3] else [shape] * times
        assert len(entry) == times, message
        texts[:0] = entry
    assert not texts or len(texts) >= int(heading[1]), message
    return texts
