"""The verdict's sentences on what the leaderboard's score is for, and on the scores for other situations."""

from tabatlas.blend.repeats import FittedRepeats
from tabatlas.core.metrics import figure
from tabatlas.learners.problem import Problem
from tabatlas.model.new_levels import NewLevelTrial


def describe_situations(
    problem: Problem, repeats: FittedRepeats | None, trial: NewLevelTrial | None
) -> tuple[str, ...]:
    """The assumption comes first."""
    scheme = problem.validation.scheme
    metric = problem.task.metric.name
    sentences = [f"The score is for {problem.validation.situation}. {scheme.reason}"]
    if repeats is not None:
        subject = "a row that repeats a training row"
        if scheme.group_column is not None:
            subject = f"a known {scheme.group_column}, whose target is looked up"
        sentences.append(f"For {subject}, {metric} is {figure(repeats.score)}.")
    if trial is not None:
        name = problem.fields.names[problem.fields.codes[trial.column].source]
        score = problem.task.score(problem.y[trial.positions], trial.outputs, problem.weights[trial.positions])
        sentences.append(
            f"The held-out rows were mostly of known values of {name!r}. For a new {name}, {metric} is {figure(score)}."
        )
    return tuple(sentences)
