"""The `embedding` learner: entity embeddings and embedded numbers under a TabM-style ensemble."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from tabatlas import defaults
from tabatlas.core.deadline import Deadline
from tabatlas.learners.base import Fitted
from tabatlas.learners.neural.learner import NeuralLearner
from tabatlas.learners.neural.schedule import TrainingSettings
from tabatlas.learners.neural.setup import Setup, embedded_inputs, usual_batch_size, usual_steps
from tabatlas.learners.problem import Problem


@dataclass(frozen=True)
class EmbeddingLearner(NeuralLearner):
    """`options.Embedding` describes the settings that users can choose, and `TrainingSettings` most others.

    With `moment_vectors`, each training period gets a vector, which takes up what all its rows share by luck, such as
    a storm or a holiday. The network would otherwise learn that luck from the date, and predict it for the next year.
    """

    name = "embedding"

    width: int
    members: int
    steps: int
    batch_size: int
    learning_rate: float
    number_width: int
    layers: int = defaults.EMBEDDING_LAYERS
    networks: int = 1
    level_width: int | None = None
    weight_decay: float = defaults.NETWORK_WEIGHT_DECAY
    dropout: float = 0
    patience: float = defaults.NETWORK_PATIENCE
    tolerance: float = 0
    half_life: float | None = None
    moment_vectors: bool = False

    @classmethod
    def configure(cls, problem: Problem, effort: float) -> Self:
        rows = problem.n_rows
        size = _size(rows, effort)
        slowing = min(1, defaults.EMBEDDING_SHORT_ROWS / rows) ** defaults.EMBEDDING_RATE_EXPONENT
        is_long = rows > defaults.EMBEDDING_LONG_ROWS
        return cls(
            width=size.width,
            members=size.members,
            steps=usual_steps(rows, effort * size.steps_factor),
            batch_size=usual_batch_size(rows),
            learning_rate=defaults.EMBEDDING_LEARNING_RATE * slowing,
            number_width=defaults.EMBEDDING_LONG_NUMBER_WIDTH if is_long else defaults.NETWORK_NUMBER_WIDTH,
        )

    def fit(self, problem: Problem, deadline: Deadline) -> Fitted:
        return super().fit(problem.with_moments() if self.moment_vectors else problem, deadline)

    def setup(self, problem: Problem) -> Setup:
        bagging = problem.validation.bagging(self.networks)
        columns, blueprint = embedded_inputs(
            problem,
            bagging,
            "tabm",
            level_width=self.level_width,
            number_width=self.number_width,
            widths=(self.width,) * self.layers,
            members=self.members,
        )
        training = TrainingSettings(
            self.steps,
            self.batch_size,
            self.learning_rate,
            weight_decay=self.weight_decay,
            patience=self.patience,
            tolerance=self.tolerance,
            dropout=self.dropout,
            half_life=self.half_life,
        )
        return Setup(bagging, columns, blueprint, training)


class _Size(NamedTuple):
    members: int
    width: int
    steps_factor: float


def _size(rows: int, effort: float) -> _Size:
    """Effort buys what the table lacks: passes over a long one, and members for one that is soon overfitted."""
    is_hurried = effort < defaults.EMBEDDING_LOW_EFFORT
    if rows > defaults.EMBEDDING_LONG_ROWS:
        return _Size(*(defaults.EMBEDDING_SIZE_LONG_HURRIED if is_hurried else defaults.EMBEDDING_SIZE_LONG))
    if rows < defaults.EMBEDDING_SHORT_ROWS:
        usual = _Size(*defaults.EMBEDDING_SIZE_SHORT)
    elif is_hurried:
        return _Size(*defaults.EMBEDDING_SIZE_MEDIUM_HURRIED)
    else:
        usual = _Size(*defaults.EMBEDDING_SIZE_MEDIUM)
    multiple = 1 + sum(effort >= threshold for threshold in defaults.EMBEDDING_MORE_MEMBERS_AT)
    return _Size(usual.members * multiple, usual.width, usual.steps_factor / multiple)
