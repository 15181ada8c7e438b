#!/usr/bin/env python3
"""Edits examples/live while it runs under `dx`, which must be on PATH. `.ci/long hot` builds it in target/tools/bin.

    drive.py check [RUN...]   makes each kind of edit, and compares all that the game prints
    drive.py measure [RUN]    times an edit's way into the game, and the frame that replays 1,000 scripts

The edits are made in a copy under target/hot. `dx` watches corotick's source too, so leave that alone meanwhile.
"""

import re
import signal
import statistics
import sys
import time

sys.dont_write_bytecode = True

from game import TARGET, Edit, Failure, Game, Run, running  # noqa: E402

RUNS = {
    "opt-3": Run("examples/live", opt_level=3),
    "opt-0": Run("examples/live", opt_level=0),
    "bevy": Run("tests/hot/bevy", opt_level=3, is_bevy=True),
}

APPLIED = "^corotick: 1000 scripts run the new code$"


def expect(game: Game, until: float, fight: list[str], messages: list[str]) -> None:
    """Plays on. The fight must have exactly these lines, and each message must match its pattern."""
    played = game.play_until(until)
    if played.fight != fight:
        raise Failure("\n  ".join(["the fight should be", *fight, "but is", *played.fight]))
    if len(played.messages) != len(messages) or not all(map(re.search, messages, played.messages)):
        raise Failure("\n  ".join(["corotick should say", *messages, "but says", *played.messages]))


def undo(*edits: Edit) -> list[Edit]:
    return [(file, new, old) for file, old, new in edits]


def check(game: Game, run: Run) -> None:
    """The boss draws breath from 2 s to 12 s, and most edits come in that wait."""

    def case(name: str) -> None:
        print(f"  {name}", flush=True)

    case("no edit")
    opening = [
        "0.00 s | wounds 0 | heat 0 | Round 1, after 0 wingbeats",
        "1.00 s | wounds 5 | heat 0 | Claw hits for 5",
        "2.00 s | wounds 13 | heat 0 | Tail hits for 8",
        "2.00 s | wounds 13 | heat 0 | The boss raises a shield, and draws breath",
    ]
    expect(game, 2.5, opening, [])

    case("a number that is not reached yet")
    game.patch(("boss.rs", "20 + anger", "30 + anger"))
    blow_1 = [
        "3.00 s | wounds 13 | heat 3 | The hero swings a sword",
        "3.00 s | wounds 13 | heat 3 | The shield blocks blow 1",
    ]
    expect(game, 3, blow_1, [APPLIED])

    case("the length of the running wait")
    game.patch(("boss.rs", "wait_seconds(10.0)", "wait_seconds(2.0)"))
    expect(game, 5, [], [APPLIED])

    case("a new local and await after the place")
    embers = 'let embers = anger + 1;\n    wait_seconds(0.5).await;\n    hit(cx, "Embers", embers);'
    game.patch(("boss.rs", "30 + anger);", f"30 + anger);\n    {embers}"))
    blow_2 = [
        "6.00 s | wounds 13 | heat 15 | The hero swings a sword",
        "6.00 s | wounds 13 | heat 15 | The shield blocks blow 2",
    ]
    expect(game, 6, blow_2, [APPLIED])

    case("a new effect before the place")
    game.patch(("boss.rs", "let anger =", 'hit(cx, "Roar", 1);\n    let anger ='))
    line = re.escape(game.line_of("boss.rs", 'hit(cx, "Roar"'))
    expect(game, 6.5, [], [APPLIED, f"^script #0 in `Enemy::Boss` .*{line}.*; it kept its place$"])

    case("a helper function, a guard, a tween and a filter")
    game.patch(
        ("boss.rs", "cx.mark(attack);", "cx.mark(attack);\n    let damage = 2 * damage;"),
        ("boss.rs", "The shield drops", "The shield shatters"),
        ("boss.rs", "40.0 * share", "80.0 * share"),
        ("boss.rs", "== Event::Sword", "== Event::Kick"),
    )
    expect(game, 7, [], [APPLIED])

    case("a plain coroutine that is running")
    game.patch(("hero.rs", '"The hero swings a sword", Event::Sword', '"The hero kicks", Event::Kick'))
    expect(game, 8, [], [APPLIED])

    case("a compile error")
    game.save(("boss.rs", "30 + anger", "40 + angr"))
    game.read_until("cannot find value `angr`", "Build failed", fail_on="pace: (patched|started)")
    expect(game, 9, ["9.00 s | wounds 13 | heat 54 | The hero swings a sword"], [])

    case("its fix")
    game.patch(("boss.rs", "40 + angr", "40 + anger"))
    third_attack = [
        "12.00 s | wounds 13 | heat 78 | The hero kicks",
        "12.00 s | wounds 13 | heat 78 | The shield blocks blow 3",
        # The boss began its wait before the tween began, so the tween makes its last call after this.
        "12.00 s | wounds 99 | heat 78 | Fire hits for 86",
    ]
    expect(game, 12, third_attack, [APPLIED])

    case("a state of the same size, with another variant")
    ghost: Edit = ("main.rs", "    Bat,\n", "    Ghost,\n    Bat,\n")
    ghost_code: Edit = ("main.rs", "Self::Bat => {", "Self::Ghost | Self::Bat => {")
    game.patch(ghost, ghost_code)
    refusal = "^corotick: the scripts cannot use the patch, because the {}. Undo .* restart the game$"
    other_variants = refusal.format("state type `.*Enemy` has other variants or fields.*")
    expect(game, 12.5, ["12.50 s | wounds 107 | heat 80 | Embers hits for 8"], [other_variants])

    case("that edit undone")
    game.patch(*undo(ghost, ghost_code))
    # The bats' scripts come after the boss's, so at 14.5 s each has beaten its wings 14 times.
    round_2 = [
        "14.50 s | wounds 107 | heat 0 | The shield shatters",
        f"14.50 s | wounds 107 | heat 0 | Round 2, after {14 * 999} wingbeats",
    ]
    expect(game, 14.5, round_2, [APPLIED])

    kick = "15.00 s | wounds 107 | heat 0 | The hero kicks"
    claw = "15.50 s | wounds 117 | heat 0 | Claw hits for 10"
    # The hero's loop is in the executable, so an attack that may not use the patch has the first code.
    blow_at_18 = "The hero kicks" if run.is_bevy else "The hero swings a sword"
    plain = "^corotick: `.*attack` keeps its old code, because the type `.*Game` has changed: restart"
    if not run.is_bevy:
        case("a field added to the world")
        armor: Edit = ("game.rs", "pub wounds: u32,", "pub armor: [u64; 4],\n    pub wounds: u32,")
        game.patch(armor)
        other_fields = refusal.format("world type `.*Game` has other variants or fields.*")
        expect(game, 15.5, [kick, claw], [other_fields, plain])

        case("that edit undone")
        game.patch(*undo(armor))
        expect(game, 16, [], [APPLIED])
    else:
        expect(game, 16, [kick, claw], [])

    case("the next round, which has all the edits")
    attacks = [
        "16.50 s | wounds 133 | heat 0 | Tail hits for 16",
        "16.50 s | wounds 135 | heat 0 | Roar hits for 2",
        "16.50 s | wounds 135 | heat 0 | The boss raises a shield, and draws breath",
        f"18.00 s | wounds 135 | heat 10 | {blow_at_18}",
        *(["18.00 s | wounds 135 | heat 10 | The shield blocks blow 1"] if run.is_bevy else []),
        "18.50 s | wounds 225 | heat 16 | Fire hits for 90",
        "19.00 s | wounds 237 | heat 20 | Embers hits for 12",
    ]
    expect(game, 19.5, attacks, [])

    case("a script that does not fit")
    last_wait = "wait_seconds(2.0).await;\n    cx.with(|game| game.heat = 0.0);"
    game.patch(("boss.rs", last_wait, "corotick::wait_frames(2).await;"))
    line = re.escape(game.line_of("boss.rs", "corotick::wait_frames"))
    went_back = [
        "19.75 s | wounds 249 | heat 26 | Embers hits for 12",
        "20.25 s | wounds 249 | heat 30 | The shield shatters",
        f"20.25 s | wounds 249 | heat 30 | Round 3, after {20 * 999} wingbeats",
    ]
    expect(game, 20.5, went_back, [APPLIED, f"^script #0 .*{line}.*; it went back"])

    if not run.is_bevy:
        case("a larger type for a field of the world")
        game.patch(("game.rs", "pub wingbeats: u32,", "pub wingbeats: u128,"))
        larger = refusal.format(r"world type `.*Game` has changed its size from \d+ to \d+ bytes")
        round_3 = [
            "21.00 s | wounds 249 | heat 30 | The hero kicks",
            "21.25 s | wounds 259 | heat 30 | Claw hits for 10",
        ]
        expect(game, 21.25, round_3, [larger, plain])
    else:
        case("a system that despawns the boss, and spawns a saveable and a plain script")
        opening = [
            "21.00 s | wounds 249 | heat 30 | The hero kicks",
            "21.25 s | wounds 259 | heat 30 | Claw hits for 10",
            "22.25 s | wounds 275 | heat 30 | Tail hits for 16",
            "22.25 s | wounds 277 | heat 30 | Roar hits for 2",
            "22.25 s | wounds 277 | heat 30 | The boss raises a shield, and draws breath",
        ]
        expect(game, 22.25, opening, [])
        # Bevy's systems take a patch one frame after the scripts do.
        game.patch(("main.rs", "is_due = false", "is_due = true"))
        new_boss = [
            "22.50 s | wounds 277 | heat 2 | The shield shatters",
            f"22.75 s | wounds 277 | heat 2 | Round 10, after {22 * 999} wingbeats",
            "23.25 s | wounds 277 | heat 2 | The hero laughs",
            "23.75 s | wounds 287 | heat 2 | Claw hits for 10",
        ]
        expect(game, 23.75, new_boss, [APPLIED])


def measure(game: Game) -> None:
    """Each edit changes a line that the next frame prints. The first patch fills the compiler's cache."""
    effect = "game.heat = 40.0 * share"
    game.play_until(2)
    seconds, millis = list[float](), list[float]()
    for number in range(8):
        old, effect = effect, f'game.say(&format!("edit {number} at {{share}}"))'
        game.patch(("boss.rs", old, effect))
        played = game.play_until(2.25 + number / 4)
        seconds.append(time.monotonic() - game.saved_at)
        if f"edit {number} " not in played.fight[-1] or not re.search(APPLIED, played.messages[0]):
            raise Failure(f"edit {number} has had no effect: {played}")
        assert played.first_frame_micros is not None
        millis.append(played.first_frame_micros / 1000)
    for name, unit, (first, *rest) in (
        ("from saving the file to the effect", "s", seconds),
        ("the frame that replays 1,000 scripts", "ms", millis),
    ):
        spread = f"{min(rest):.1f} to {max(rest):.1f}; the first edit {first:.1f}"
        print(f"  {name}: {statistics.median(rest):.1f} {unit} (median of {len(rest)}, {spread})")


def main(command: str = "", *names: str) -> int:
    if command not in ("check", "measure") or not set(names) <= set(RUNS):
        print(f"{__doc__}\nThe runs are: {', '.join(RUNS)}", file=sys.stderr)
        return 2
    # `dx` is in a process group of its own, which `running` ends on the way out.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    TARGET.mkdir(parents=True, exist_ok=True)
    for name in names or (list(RUNS) if command == "check" else ["opt-3"]):
        print(f"{command} {name}", flush=True)
        log = TARGET / f"{name}.log"
        try:
            with running(RUNS[name], log) as game:
                if command == "check":
                    check(game, RUNS[name])
                else:
                    measure(game)
        except Failure as failure:
            print(f"error: {failure}\nThe output of dx is in {log}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
