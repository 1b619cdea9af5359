"""Which situation validation imitates: more rows of the same sort, new groups, later rows, or both of those."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from tabatlas.core.errors import AtlasError
from tabatlas.core.state import State
from tabatlas.tables.frames import find_columns
from tabatlas.tables.training import TypedTable
from tabatlas.validation.columns import read_groups, read_times
from tabatlas.validation.copies import Copies, Match, find_copies
from tabatlas.validation.entities import Entity, find_entity
from tabatlas.validation.given import GivenSplits
from tabatlas.validation.sets import joined
from tabatlas.validation.timelines import Timeline, find_timeline


@dataclass(frozen=True)
class ValidationOptions:
    """What the user has declared. `AtlasRegressor` describes each option.

    `time=False` rules out validation by time. `folds` is `cv` as a number, and `given` is what a splitter or an
    `eval_set` has made. Without `finds_related_rows`, neither copies nor entities are looked for.
    """

    time: Hashable | Sequence[Hashable] | None = None
    group: Hashable | None = None
    horizon: int | None = None
    folds: int | None = None
    given: GivenSplits | None = None
    finds_related_rows: bool = True

    def __post_init__(self) -> None:
        if self.horizon is not None and not (isinstance(self.horizon, Integral) and self.horizon > 0):
            raise AtlasError(f"horizon={self.horizon!r} is not a whole number of periods above 0.")
        if self.horizon is not None and self.given is not None:
            raise AtlasError(f"horizon= chooses the held-out rows, and so does {self.given.origin}. Give only one.")
        if not isinstance(self.group, Hashable):
            raise AtlasError(
                f"group={self.group!r} is not a column's name. Name one column; join several into one first."
            )
        if not all(isinstance(name, Hashable) for name in self.time_names):
            raise AtlasError("time= takes a column's name, or a list such as ['year', 'month'], and not its values.")

    @property
    def time_names(self) -> list[Hashable]:
        if self.time is None or self.time is False:
            return []
        return list(self.time) if isinstance(self.time, list | tuple) else [self.time]


@dataclass(frozen=True)
class Scheme:
    """The rule by which rows are held out. With neither column, they are held out at random.

    Attributes:
        reason: Why this rule was chosen, as a sentence.
        time_columns: Held-out rows are later than the training rows by these, which run from the coarsest down.
        group_column: Held-out rows are of other groups than the training rows by this column.
        horizon: How many periods each held-out window spans. None sizes the windows by their share of the rows.
        copies: The training rows that must stay together, if any are copies. They are not saved.
    """

    reason: str
    time_columns: tuple[Hashable, ...] = ()
    group_column: Hashable | None = None
    horizon: int | None = None
    copies: Copies | None = field(default=None, repr=False, compare=False)

    @property
    def is_random(self) -> bool:
        return not self.time_columns and self.group_column is None and self.copies is None

    @property
    def is_forecast(self) -> bool:
        return bool(self.time_columns)

    @property
    def time_name(self) -> str:
        """The time's columns as messages name them, such as "year/month"."""
        return "/".join(map(str, self.time_columns))

    def state(self) -> State:
        return {
            "reason": self.reason,
            "time_columns": [_saved_name(name) for name in self.time_columns],
            "group_column": _saved_name(self.group_column),
            "horizon": self.horizon,
        }

    @classmethod
    def restore(cls, state: State) -> "Scheme":
        return cls(state["reason"], tuple(state["time_columns"]), state["group_column"], state["horizon"])


def choose_scheme(table: TypedTable, options: ValidationOptions | None = None) -> Scheme:
    """The scheme that the user's options declare, completed by what the table shows."""
    options = options or ValidationOptions()
    timeline = _timeline(table, options)
    time_columns = () if timeline is None else timeline.columns
    group = None if options.group is None else find_columns(table.data.frame, [options.group])[0]
    if options.horizon is not None and timeline is None:
        raise AtlasError(f"horizon={options.horizon} needs a time column. Name one with time= (--time).")
    if group is not None and group in time_columns:
        raise AtlasError(f"{group!r} cannot be both the time column and the group column. Choose one role.")
    if options.given is not None:
        return Scheme(f"The held-out rows were chosen by {options.given.origin}.", time_columns, group)

    copies = Copies.none(len(table))
    entity = None
    # A time that the user has named says that the rows' own entities are to be forecast.
    if options.finds_related_rows and not options.time_names and options.horizon is None:
        copies = find_copies(table) if timeline is None else copies
        entity = find_entity(table, copies) if group is None else None
    if entity is not None and (timeline is None or _outranks(entity, timeline, table)):
        return _for_new_entities(table, entity, copies)

    reasons = [] if timeline is None else [timeline.reason]
    if group is not None:
        reasons.append(f"{group!r} was named as the group column.")
    reasons += _about_copies(table, copies.count)
    reason = " ".join(reasons) or _why_at_random(table, options)
    horizon = None if options.horizon is None else int(options.horizon)
    return Scheme(reason, time_columns, group, horizon, copies if copies.count or copies.matches else None)


def _about_copies(table: TypedTable, changed: int) -> list[str]:
    sentences = []
    merged = int(table.data.listings.sum()) - len(table)
    if merged:
        sentences.append(f"Exact copies of other rows ({merged:,}) were left out.")
    if changed:
        sentences.append(f"Some rows ({changed:,}) repeat another row with changes.")
    return sentences


def _why_at_random(table: TypedTable, options: ValidationOptions) -> str:
    if options.time is False:
        return "Validation by time was turned off, and the rows seem unrelated."
    reason = "The table shows no sign of a forecast, and its rows seem unrelated."
    dates = [column.name for column in table.schema.used if column.format.type == "date"]
    if dates:
        reason += f" If you will predict for a later {dates[0]!r}, name it with time= (--time)."
    return reason


def _timeline(table: TypedTable, options: ValidationOptions) -> Timeline | None:
    if options.time_names:
        columns = tuple(find_columns(table.data.frame, options.time_names))
        return Timeline(columns, f"{'/'.join(map(repr, columns))} was named as the time.")
    if options.time is False or (options.group is not None and options.horizon is None):
        return None
    timeline = find_timeline(table)
    if timeline is None or options.given is None:
        return timeline
    times = read_times(table, timeline.columns).numbers
    splits = options.given.among(table.data.origins)
    looks_ahead = all(np.nanmax(times[train]) <= np.nanmin(times[valid]) for train, valid in splits)
    return timeline if looks_ahead else None


def _outranks(entity: Entity, timeline: Timeline, table: TypedTable) -> bool:
    """A target that never changes within an entity leaves nothing to forecast, unless the entity is a period."""
    if not entity.owns_target:
        return False
    times = read_times(table, timeline.columns).numbers
    codes = table.value_codes[entity.column]
    follows_time = len(np.unique(np.column_stack([times, codes]), axis=0)) == len(np.unique(times))
    return not follows_time


def _for_new_entities(table: TypedTable, entity: Entity, copies: Copies) -> Scheme:
    """A label becomes the group column. Rows that share a measurement are rather copies of one thing."""
    name = table.schema.used[entity.column].name
    alike = "the same" if entity.owns_target else "much the same"
    reason = " ".join([f"Rows that share a value of {name!r} have {alike} target.", *_about_copies(table, 0)])
    if not entity.owns_target:
        return Scheme(reason, group_column=name, copies=copies if copies.matches else None)
    matches = (Match((entity.column,), entity.rows), *copies.matches)
    if table.values[entity.column].cells is not None:
        return Scheme(reason, group_column=name, copies=Copies(copies.sets, matches))
    return Scheme(reason, copies=Copies(joined(read_groups(table, name), copies.sets), matches))


def _saved_name(name: Hashable | None) -> str | int | None:
    return name if isinstance(name, str | int | None) else str(name)
