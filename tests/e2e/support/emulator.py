"""`chatquota emulate`, and what arrived there."""

import json
from pathlib import Path
from typing import Any

from .poll import PATIENCE_S, poll_until
from .program import Program
from .server import Server


class Emulator(Server):
    def __init__(self, program: Program, *flags: str, log: Path | None = None,
                 **options: Any) -> None:
        self._arrivals = log or program.new_path("arrivals", ".jsonl")
        super().__init__(program, ["emulate", "--log", self._arrivals, *flags], **options)

    def arrivals(self, space: str | None = None) -> list[dict[str, Any]]:
        """Each has time (Unix seconds), verb, path, method, project, space, status, created, text.

        Where they apply it also has cards, thread_key and edited.
        `space` is a bare name, as in the log: "AAAA".
        """
        whole_lines = self._arrivals.read_text().split("\n")[:-1]
        return [arrival for arrival in map(json.loads, whole_lines)
                if space in (None, arrival["space"])]

    def messages(self, space: str | None = None) -> list[str]:
        """The texts of the messages that were created, in order."""
        return [arrival["text"] for arrival in self.arrivals(space) if arrival["created"]]

    def cards(self, space: str | None = None) -> list[dict[str, Any]]:
        """The cards of the messages that were created, in order."""
        return [card for arrival in self.arrivals(space) if arrival["created"]
                for card in arrival.get("cards", [])]

    def edits(self, space: str | None = None) -> list[str]:
        """The texts of the edits that were carried out, in order."""
        return [arrival["text"] for arrival in self.arrivals(space) if "edited" in arrival]

    def refusals(self, space: str | None = None) -> int:
        return sum(arrival["status"] == 429 for arrival in self.arrivals(space))

    def wait_for_messages(self, count: int, space: str | None = None,
                          timeout: float = PATIENCE_S) -> list[str]:
        poll_until(lambda: len(self.messages(space)) >= count, timeout, self.messages)
        return self.messages(space)
