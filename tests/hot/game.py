"""Runs a copy of a game under `dx serve --hot-patch`, edits its source, and gives it frames."""

import os
import queue
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / "target/hot"
FRAMES_PER_SECOND = 4
# These only end a run that hangs. Every wait is for a line of output, so no check depends on speed.
BUILD_SECONDS, PATCH_SECONDS = 3600, 900

# The file in src/, the text that it has once, and the text to put there.
Edit = tuple[str, str, str]


@dataclass(frozen=True)
class Run:
    """One way to host the fight of examples/live. The package's own files replace the example's."""

    package: str
    opt_level: int
    # There the scripts' world is Bevy's, which has no field that the game could edit.
    is_bevy: bool = False


@dataclass
class Played:
    """What some frames have printed."""

    # The lines of the fight, with single spaces.
    fight: list[str] = field(default_factory=list)
    # What corotick has said.
    messages: list[str] = field(default_factory=list)
    first_frame_micros: int | None = None


class Failure(Exception):
    """The game has not done what it should."""


class Game:
    def __init__(self, folder: Path, dx: subprocess.Popen[str], log: Path) -> None:
        self.folder = folder
        self.frames = 0
        # When the last edit was saved, by `time.monotonic`.
        self.saved_at = 0.0
        self.lines: queue.Queue[str | None] = queue.Queue()
        threading.Thread(target=self.read, args=(dx, log), daemon=True).start()

    def read(self, dx: subprocess.Popen[str], log: Path) -> None:
        assert dx.stdout
        with log.open("w", buffering=1) as file:
            for line in dx.stdout:
                line = re.sub(r"\x1b\[[0-9;]*m", "", line)
                file.write(line)
                self.lines.put(line.rstrip())
        self.lines.put(None)

    def read_until(self, *patterns: str, seconds: float = PATCH_SECONDS, fail_on: str = "") -> list[str]:
        """Returns the lines of `dx`, up to the point where each pattern has matched one."""
        left, lines, deadline = set(patterns), list[str](), time.monotonic() + seconds
        while left:
            try:
                line = self.lines.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise Failure(f"{seconds} s have passed without {left}") from None
            if line is None or re.search(r"Application .* exited|panicked at", line):
                raise Failure(f"the game or dx has ended: {line}")
            if fail_on and re.search(fail_on, line):
                raise Failure(f"waiting for {left}, and got: {line}")
            lines.append(line)
            left = {pattern for pattern in left if not re.search(pattern, line)}
        return lines

    def save(self, *edits: Edit) -> None:
        apply(self.folder, *edits)
        self.saved_at = time.monotonic()

    def patch(self, *edits: Edit) -> None:
        """Makes the edits, and waits until the process has the patch. No frame runs meanwhile."""
        self.save(*edits)
        too_early = "Is the client connected"
        while too_early in self.read_until(f"pace: patched|{too_early}", fail_on="Build failed|pace: started")[-1]:
            # `dx` drops an edit that comes before the game has connected, so make one that changes nothing.
            path = self.folder / "src/pace.rs"
            replace_file(path, path.read_text() + "const _: () = ();\n", self.folder)

    def line_of(self, file: str, text: str) -> str:
        """The place of `text`, as a mismatch displays it."""
        source = (self.folder / "src" / file).read_text()
        number = source[: source.index(text)].count("\n") + 1
        return f"src/{file}:{number}:"

    def play_until(self, seconds: float) -> Played:
        last = round(seconds * FRAMES_PER_SECOND)
        assert last >= self.frames
        self.frames = last + 1
        (self.folder.parent / "frames").write_text(str(self.frames))
        played = Played()
        for line in self.read_until(f"frame {last} took", f"frame {last} is over"):
            if found := re.search(r"\d+\.\d\d s \| wounds.*", line):
                played.fight.append(" ".join(found[0].split()))
            elif found := re.search(r"corotick: .*|script #\d+ .*", line):
                played.messages.append(found[0])
            elif (found := re.search(r"took (\d+) us", line)) and played.first_frame_micros is None:
                played.first_frame_micros = int(found[1])
        return played


def apply(folder: Path, *edits: Edit) -> None:
    """Writes each file once."""
    sources: dict[Path, str] = {}
    for name, old, new in edits:
        path = folder / "src" / name
        source = sources.get(path) or path.read_text()
        if source.count(old) != 1:
            raise Failure(f"{name} has `{old}` {source.count(old)} times, and not once")
        sources[path] = source.replace(old, new)
    for path, source in sources.items():
        replace_file(path, source, folder)


def replace_file(path: Path, text: str, folder: Path) -> None:
    """Renames a file from outside the game's `folder`, which `dx` sees as one event.

    A plain write is two events, and on a busy machine `dx` may look at the file between them.
    """
    draft = folder.parent / "draft"
    draft.write_text(text)
    draft.replace(path)


def copy_package(run: Run, folder: Path) -> None:
    """Replaces the source in `folder`, and keeps what earlier runs have built there."""
    package = ROOT / run.package
    shutil.rmtree(folder / "src", ignore_errors=True)
    for source in (ROOT / "examples/live/src", package / "src"):
        shutil.copytree(source, folder / "src", dirs_exist_ok=True, copy_function=shutil.copy)
    shutil.copy(ROOT / "tests/hot/pace.rs", folder / "src")
    apply(folder, ("bats.rs", "COUNT: u32 = 3;", "COUNT: u32 = 999;"))
    if run.is_bevy:
        apply(folder, *((file, "use corotick::save::Cx;", "use crate::cx::Cx;") for file in ("bats.rs", "boss.rs")))
    manifest = (package / "Cargo.toml").read_text()
    manifest = re.sub(r'path = "(\.[^"]*)"', lambda it: f'path = "{(package / it[1]).resolve()}"', manifest)
    manifest, count = re.subn(r"(package\.corotick\]\nopt-level = )\d", rf"\g<1>{run.opt_level}", manifest)
    assert count == 1, "the package must set corotick's opt-level"
    (folder / "Cargo.toml").write_text(manifest)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def running(run: Run, log: Path) -> Iterator[Game]:
    """The game, before its first frame. It has the boss and 999 bats."""
    folder, frames = TARGET / "game", TARGET / "frames"
    copy_package(run, folder)
    frames.write_text("0")
    environment = os.environ | {
        "LIVE_FRAMES": str(frames),
        # `dx` links all of a dependency's code, for later patches, only if it is built inside the workspace.
        "CARGO_TARGET_DIR": str(folder / "target"),
        "DX_HOME": str(TARGET / "dx-home"),
        "DX_TELEMETRY_ENABLED": "false",
        "NO_DOWNLOADS": "1",
    }
    # A patch is compiled as on a developer's machine.
    environment.pop("CARGO_INCREMENTAL", None)
    command = f"""dx serve --hot-patch --platform linux --addr 127.0.0.1 --port {free_port()}
        --interactive false --open false --features hot"""
    dx = subprocess.Popen(
        command.split(),
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    try:
        game = Game(folder, dx, log)
        game.read_until("pace: started", seconds=BUILD_SECONDS, fail_on="Build failed")
        yield game
    finally:
        with suppress(ProcessLookupError):
            os.killpg(dx.pid, signal.SIGKILL)
        dx.wait()
        frames.unlink()
