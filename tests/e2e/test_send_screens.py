"""`chatquota send` loses no line when a program clears the screen or switches to another."""

from support.named import QUICK, named_webhook

LINES = "".join(f"line {number}\n" for number in range(200))


def test_the_main_screens_lines_are_kept(start_gateway, upstream, tmp_path):
    gateway = start_gateway(upstream, settings={**QUICK, **named_webhook(tmp_path)})
    outputs = {
        "ERROR 1\n\x1b[?1049h\x1b[H\x1b[2Jmenu\x1b[?1049lbye\n": "ERROR 1\nbye",
        "a\n\x1b[?25;47hone\x1b[H\x1b[2Jtwo\x1b[?47lb\n\x1b[?1049lc": "a\nb\nc",
        "a\n\x1b[?1049hone\x1b[H\x1b[2Jcrashed": "a\ncrashed",
        **{f"{LINES}{clear}done": f"{LINES}done"
           for clear in ("\x1b[H\x1b[2J\x1b[3J", "\x1b[2J\x1b[H", "\x1b[H\x1b[J", "\x1bc")},
        "\x1b[H1%\r\x1b[J2%\n\x1b[A\x1b[J3%": "3%",
    }
    for output in outputs:
        gateway.program("send", "ops", "--gateway", gateway.url, stdin=output)
    gateway.wait_for_totals(waiting=0)
    assert upstream.texts() == list(outputs.values())
