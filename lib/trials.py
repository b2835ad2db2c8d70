"""What is to be trained: a trial is one run's settings, a study is a named grid of trials."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar, get_type_hints

import torch

from lib.settings import Between, checked

if TYPE_CHECKING:
    from lib.running import Run

Row = dict[str, Any]
Outcome = dict[str, Any]  # scalars go into the row, arrays into its artifact


@dataclass(frozen=True, kw_only=True)
class Trial:
    """Settings and a seed, which together decide the outcome. Every field has a default and a checked hint."""

    uses_all_cores: ClassVar[bool] = False  # whether a live run gains from more than one thread

    seed: Annotated[int, Between(0, 1_000_000)] = 0

    @classmethod
    @cache
    def hints(cls) -> dict[str, Any]:
        hints = get_type_hints(cls, include_extras=True)
        return {setting.name: hints[setting.name] for setting in fields(cls)}

    def __post_init__(self) -> None:
        for name, hint in self.hints().items():
            object.__setattr__(self, name, checked(name, getattr(self, name), hint))

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def settings(self) -> Row:
        return {name: getattr(self, name) for name in self.hints()}

    def train(self, run: Run) -> Outcome:
        raise NotImplementedError

    def cost(self) -> float:
        """A guess at the seconds on one core of the machine that made the records."""
        raise NotImplementedError

    def summary(self, row: Row) -> str:
        """What a live run prints when it ends. It is stored in the notebook, so it holds no timing or path."""
        return "Finished."

    def needs_download(self) -> bool:
        return False

    def prepare(self) -> None:
        """Fetch whatever `train` reads, once, before the workers start."""

    def warm_up(self) -> None:
        """Pay for imports and compiled code in a worker, before the trial's clock starts."""
        torch.optim.SGD([torch.zeros(1)])  # the first optimiser imports for a second


AnyTrial = TypeVar("AnyTrial", bound=Trial)


def grid(base: AnyTrial, **axes: Iterable[Any]) -> list[AnyTrial]:
    """`base` at every combination of the axes' values."""
    return [base.but(**dict(zip(axes, values, strict=True))) for values in product(*axes.values())]


@dataclass(frozen=True, eq=False)
class Study:
    """One records file: `cells` times `seeds` is what the book's verdicts stand on."""

    name: str
    cells: Sequence[Trial]
    paper_cells: Sequence[Trial] = field(default=(), kw_only=True)  # the paper's grid, where it is larger
    seeds: int = field(default=3, kw_only=True)
    version: int = field(default=1, kw_only=True)  # raise it when the code's meaning changes
    keeps_artifacts: bool = field(default=False, kw_only=True)

    @cached_property
    def all_cells(self) -> list[Trial]:
        return list(dict.fromkeys([*self.cells, *self.paper_cells]))

    def trials(self, seeds: int | None = None, full: bool = False) -> list[Trial]:
        cells = self.all_cells if full else dict.fromkeys(self.cells)
        return [cell.but(seed=seed) for seed in range(seeds or self.seeds) for cell in cells]

    def key(self, trial: Trial) -> str:
        identity = json.dumps([self.name, self.version, trial.settings()], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    def trial_of(self, row: Mapping[str, Any]) -> Trial:
        """The trial that made a row. A setting added since then takes its default."""
        kind = type(self.cells[0])
        return kind(**{name: row[name] for name in kind.hints() if row.get(name) is not None})
