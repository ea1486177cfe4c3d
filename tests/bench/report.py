"""How the time for a report grows with the spaces that were hit."""

from collections.abc import Callable

from rig import Program, figure, seconds_of, workplace

START_S = 1772373600
LASTS_S = 600

# The seconds after its first call, and the status, of each call to a space.
NIGHTS = {
    "over the quota": [(0, 200), (0.2, 429), (0.4, 429)],
    "hidden limit": [(0, 200), (2, 429), (4, 429), (6, 200), (8, 429), (10, 429), (12, 200)],
    "outage": [(0, 200), (2, 503), (4, 503), (30, 200)],
}


def reporter(program: Program, spaces: int, calls: list[tuple[float, int]]) -> Callable[[], object]:
    log, db = program.new_path("log", ".csv"), program.new_path("night", ".db")
    log.write_text("time,status,space,project\n" + "".join(
        f"{START_S + space * LASTS_S / spaces + after_s:.3f},{status},spaces/S{space},"
        f"bot-{space % 50}\n" for space in range(spaces) for after_s, status in calls))
    program("import", log, "--db", db)
    [incident] = program("incidents", "--json", "--db", db).json
    assert len(incident["spaces"]) == spaces
    return lambda: program("report", "last", "--db", db, timeout=600)


def main() -> None:
    print("Report: one incident in 2,000 and in 20,000 spaces")
    with workplace() as program:
        for name, calls in NIGHTS.items():
            small, large = (seconds_of(reporter(program, spaces, calls))
                            for spaces in (2_000, 20_000))
            figure(name, f"{small:.2f} s and {large:.2f} s, {large / small:.1f} x")


if __name__ == "__main__":
    main()
