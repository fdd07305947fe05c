"""Times work in a fresh process and keeps the results that the manual shows."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

RESULTS = Path(__file__).with_name("results")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float  # of the whole process, imports and set-up included
    value: Any


def _peak_mb() -> float:
    # VmHWM starts afresh in a new program, whereas ru_maxrss inherits the parent's peak.
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def _time(work: Callable[..., Any], setup: Callable[[], Any] | None, repeats: int) -> Measurement:
    arguments = () if setup is None else (setup(),)
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work(*arguments)
        times.append(time.perf_counter() - start)
    return Measurement(float(pd.Series(times).median()), _peak_mb(), value)


def measure(
    work: Callable[..., Any], setup: Callable[[], Any] | None = None, repeats: int = 1
) -> Measurement:
    """The median time of `work(setup())`, or of `work()`, in a new process; `setup` is untimed."""
    with ProcessPoolExecutor(1) as pool:
        measurement: Measurement = pool.submit(_time, work, setup, repeats).result()
    return measurement


def _record(name: str, rows: Iterable[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows), columns=columns)
    table.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.4g")
    return table


def record_times(name: str, rows: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    """Keep rows of (work, tool, people, seconds, peak MB, whether extrapolated)."""
    columns = ["work", "tool", "people", "seconds", "peak MB", "extrapolated"]
    return _record(f"{name}_times", rows, columns)


def record_targets(name: str, rows: Iterable[tuple[str, str, str, bool]]) -> pd.DataFrame:
    """Keep rows of (work, target, measured, whether met)."""
    return _record(f"{name}_targets", rows, ["work", "target", "measured", "met"])
