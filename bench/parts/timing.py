"""How each side is timed, and what a comparison holds."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from compare import ROOT

DATA = Path(os.environ["NODEWISE_DATA"])
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"
# Work is repeated until it has taken this many seconds, and the best time counts.
REPEAT_FOR = 0.3
# A first run that is shorter than this is always repeated, since it also pays for fresh memory.
LONG_RUN = 4.0

T = TypeVar("T")


@dataclass
class Timing:
    seconds: float
    answer: Sequence[float] = ()
    mib: float = 0


@dataclass
class Pair:
    ours: Timing
    peer: Timing | None
    # How far the answers may differ, as a share of their size.
    tolerance: float = 0
    note: str = ""

    def agrees(self) -> bool:
        if not self.peer or not self.peer.answer:
            return True
        answers = zip(self.ours.answer, self.peer.answer, strict=True)
        return all(math.isclose(own, other, rel_tol=self.tolerance) for own, other in answers)

    def verdict(self) -> str:
        if not self.peer or not self.peer.answer:
            return ""
        return "DIFFER" if not self.agrees() else f"within {self.tolerance:g}" if self.tolerance else "same"


@dataclass
class Case:
    part: str
    # Any {} stands for the sizes.
    input: str
    peer: str
    # The smaller size. A published file has none.
    size: int | None
    # Takes a folder, which the module's other cases of that size share, and the size.
    run: Callable[[Path, int], Pair]

    def sizes(self) -> list[int]:
        return [self.size, 10 * self.size] if self.size else [0]


def theirs(work: Callable[[], T], answer: Callable[[T], Sequence[Any]] = lambda _: ()) -> Timing:
    first, best, enough = time.perf_counter(), math.inf, LONG_RUN
    while True:
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
        if time.perf_counter() - first >= enough:
            return Timing(best, [float(number) for number in answer(result)])
        enough = REPEAT_FOR
        del result


def launch(*command: object) -> dict[str, Any]:
    launcher = [sys.executable, "-S", "-I", Path(__file__).with_name("peak.py"), *command]
    done = subprocess.run([str(word) for word in launcher], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def ours(*arguments: object) -> Timing:
    """A part of the library, which times itself."""
    process = launch(RELEASE / "part_time", *arguments)
    return Timing(**json.loads(process["output"]), mib=process["mib"])


def nodewise(*arguments: object) -> dict[str, Any]:
    """The command, from its start to its exit."""
    return launch(RELEASE / "nodewise", *arguments)


def floor(name: str, work: Callable[[], object]) -> str:
    """A note of the time of a step that no program could skip."""
    return f"floor: {name} takes {1e3 * theirs(work).seconds:.1f} ms"
