"""A wall clock that a test can set."""

import glob

from .program import Program


class WallClock:
    """Sets the wall clock, and only that, of the processes that get `env`."""

    def __init__(self, program: Program) -> None:
        self.file = program.directory / "offset"
        self.jump(0)
        self.env = {"LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
                    "FAKETIME_TIMESTAMP_FILE": str(self.file), "FAKETIME_NO_CACHE": "1",
                    "FAKETIME_DONT_FAKE_MONOTONIC": "1",
                    "ASAN_OPTIONS": program.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}

    def jump(self, offset_s: int) -> None:
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{offset_s:+}\n")
        draft.replace(self.file)
