"""What the end-to-end tests share. conftest.py offers these as fixtures."""

from .certificate import make_certificate
from .client import Response, in_background, request
from .digest import unfold
from .emulator import Emulator
from .gateway import Gateway
from .poll import holds_for, poll_until
from .program import ROOT, Program, tool
from .terminal import Terminal
from .upstream import HANG, RESET, Reply, Upstream, google_error

__all__ = [
    "Emulator", "Gateway", "HANG", "Program", "RESET", "ROOT", "Reply", "Response", "Terminal",
    "Upstream", "google_error", "holds_for", "in_background", "make_certificate", "poll_until",
    "request", "tool", "unfold",
]
