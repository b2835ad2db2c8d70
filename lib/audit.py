"""Questions about the records: what is missing and what it would cost, and whether the code still gives them."""

import math
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest

import pandas as pd

from lib.distance.trial import AUTHORS_RECURRENT
from lib.records import Records, current
from lib.running import Probed, Run, execute
from lib.sweep import Job, plan
from lib.trials import Study, Trial
from lib.workers import tune_process

TOLERANCE = 1e-3  # relative; float32 kernels of different CPUs differ by far less after a few steps


def slowness() -> float:
    """A worker's time for a short trial here, over its time on the machine that made the records.

    It tunes the calling process as a worker's, since starting another would double a command's time.
    """
    tune_process()
    trial = AUTHORS_RECURRENT.but(dim=50, stop="never", max_steps=40)
    trial.warm_up()
    row, _ = execute(trial, Run())
    return row["seconds"] / trial.but(max_steps=51).cost()  # scoring costs about 11 steps


def status(studies: Sequence[Study], seeds: int | None, full: bool, speed: float) -> pd.DataFrame:
    """One line for each study. `speed` is estimated seconds of work that this machine does in a second."""
    lines = {}
    committed, with_own = Records(), Records(own=True)
    for study in studies:
        wanted, missing = study.trials(seeds, full), committed.missing(study, seeds, full)
        cells, open_cells = ({trial.but(seed=0) for trial in trials} for trials in (wanted, missing))
        whole_seeds = {trial.seed for trial in wanted} - {trial.seed for trial in missing}
        jobs = plan([study], seeds, full)
        lines[study.name] = {
            "cells done": f"{len(cells - open_cells)}/{len(cells)}",
            "seeds done": f"{len(whole_seeds)}/{seeds or study.seeds}",
            "recorded": len(wanted) - len(missing),
            "to record": len(with_own.rows(study)) - len(committed.rows(study)),
            "missing": len(jobs),
            "hours": sum(job.seconds for job in jobs) / speed / 3600,
        }
    return pd.DataFrame.from_dict(lines, orient="index")


def probe(trial: Trial) -> float | None:
    run = Run(probe_only=True)
    with suppress(Probed):
        trial.train(run)
    return run.saved["probe"]


def agree(one: float | None, other: float | None) -> bool:
    return one is other if one is None or other is None else math.isclose(one, other, rel_tol=TOLERANCE)


def verify(studies: Sequence[Study], budget: float, seed: int) -> Iterator[tuple[Job, str | None]]:
    """Retrain the start of committed rows, one from each study in turn, and yield each with its fault or None."""
    queues = []
    for study in studies:
        rows = [(study, trial, row) for trial, row in current(study).items() if not trial.needs_download()]
        queues.append(random.Random(seed).sample(rows, len(rows)))
    random.Random(seed).shuffle(queues)
    deadline = time.monotonic() + budget
    for study, trial, row in filter(None, chain.from_iterable(zip_longest(*queues))):
        recorded, now = row["probe"], probe(trial)
        yield Job(study, trial, 0), None if agree(recorded, now) else f"recorded {recorded}, retrained {now}"
        if time.monotonic() >= deadline:
            return
