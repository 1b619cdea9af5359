"""The presets: which learners each one has, with how much effort, and which tables they suit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from tabatlas import defaults
from tabatlas.core.errors import AtlasError, suggest
from tabatlas.learners.problem import Problem
from tabatlas.planning import suitability


@dataclass(frozen=True)
class Member:
    """A learner in a preset.

    Attributes:
        effort: Its amount of work, where 1 is the default.
        suits: Whether it is worth its time on a table. Where it is not, the plan leaves it out.
        joins_at: Between this preset and a smaller one, the least effort at which it is worth having.
        second_stage: Whether it runs only where the quick learners show that the columns interact.
    """

    learner: str
    effort: float
    suits: Callable[[Problem], bool] = suitability.always
    joins_at: float = 0
    second_stage: bool = False


@dataclass(frozen=True)
class Preset:
    """`effort` is that of the learners that a user names in place of the `members`."""

    name: str
    effort: float
    members: tuple[Member, ...]
    may_download: bool = True

    @property
    def size(self) -> int:
        """Its position among the presets, from 0 for the smallest."""
        return list(PRESETS).index(self.name)

    def with_learners(self, names: Iterable[str]) -> "Preset":
        return replace(self, members=tuple(Member(name, self.effort) for name in names))


_QUICK = defaults.PRESET_FAST_EFFORT
_THOROUGH = defaults.PRESET_BEST_EFFORT

FAST = Preset(
    "fast",
    _QUICK,
    (
        Member("additive", _QUICK, suitability.additive_in_a_hurry),
        Member("lightgbm", _QUICK),
    ),
    may_download=False,
)
DEFAULT = Preset(
    "default",
    1,
    (
        Member("additive", 1, suitability.additive),
        Member("lightgbm", 1),
        Member("kernel", 1, suitability.kernel, joins_at=defaults.PRESET_KERNEL_JOINS_AT),
        Member("in-context", 1, suitability.in_context, joins_at=defaults.PRESET_IN_CONTEXT_JOINS_AT),
        Member("tabr", 1, suitability.tabr, joins_at=1, second_stage=True),
        Member("embedding", 1, joins_at=defaults.PRESET_EMBEDDING_JOINS_AT),
    ),
)
BEST = Preset(
    "best",
    _THOROUGH,
    (
        Member("additive", _THOROUGH, suitability.additive),
        Member("lightgbm", _THOROUGH),
        Member("kernel", _THOROUGH, suitability.kernel),
        Member("in-context", _THOROUGH, suitability.in_context),
        Member(
            "ft-transformer",
            defaults.PRESET_BEST_SLOW_EFFORT,
            suitability.ft_transformer,
            joins_at=defaults.PRESET_TRANSFORMER_JOINS_AT,
        ),
        Member("tabr", defaults.PRESET_BEST_SLOW_EFFORT, suitability.tabr),
        Member("embedding", _THOROUGH),
    ),
)

PRESETS = {preset.name: preset for preset in (FAST, DEFAULT, BEST)}
"""From the smallest to the largest. Each has all the learners of the one before, with no less effort."""


def find_preset(name: object) -> Preset:
    if not isinstance(name, str) or name not in PRESETS:
        raise AtlasError(f"There is no preset {name!r}. {suggest(name, PRESETS)}")
    return PRESETS[name]


@dataclass(frozen=True)
class Portfolio:
    """The members of a preset, or of something between two.

    Attributes:
        name: Its size in words.
        size: Its size as a position among the presets. 1 is the second preset, and 0.5 is halfway to it.
    """

    name: str
    size: float
    members: tuple[Member, ...]


def portfolios(presets: list[Preset]) -> Iterator[Portfolio]:
    """Ever smaller portfolios: the last of `presets`, steps from it to the one before, and so on to below the first."""
    for index in reversed(range(len(presets))):
        larger = presets[index]
        yield Portfolio(f"the {larger.name} preset", index, larger.members)
        shares: tuple[float, ...] = defaults.PLAN_SHARES
        if index > 0:
            smaller_members = presets[index - 1].members
            name = f"between the {presets[index - 1].name} and {larger.name} presets"
        else:
            smaller_members = ()
            name = f"less than the {larger.name} preset"
            shares += defaults.PLAN_SHARES_OF_LAST_RESORT
        for share in shares:
            yield Portfolio(name, index - 1 + share, _between(smaller_members, larger.members, share))


def _between(smaller: tuple[Member, ...], larger: tuple[Member, ...], share: float) -> tuple[Member, ...]:
    """Each learner with an effort `share` of the way from the smaller preset's, or from 0, to the larger's."""
    smaller_efforts = {member.learner: member.effort for member in smaller}
    members = []
    for member in larger:
        least = smaller_efforts.get(member.learner, 0)
        effort = least + share * (member.effort - least)
        if effort >= member.joins_at:
            members.append(replace(member, effort=effort))
    return tuple(members)
