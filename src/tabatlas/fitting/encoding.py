"""From a typed table and its validation to the `Problem` that learners get."""

from tabatlas.core.runtime import Runtime
from tabatlas.features.encoder import Encoder
from tabatlas.fitting.without_rows import encode_pooled
from tabatlas.learners.problem import Problem
from tabatlas.model.drift import Reference
from tabatlas.tables.training import TypedTable
from tabatlas.validation.scheme import Scheme
from tabatlas.validation.value import Validation


def encode(
    table: TypedTable, validation: Validation, seed: int, runtime: Runtime, keep_rows: bool = True
) -> tuple[Encoder, Problem]:
    """The encoder for later rows, and the training rows as a problem."""
    data = table.data
    forecasting = validation.scheme.is_forecast
    if keep_rows:
        encoder, rows = Encoder.fit(table.schema, table.values, len(table), forecasting)
    else:
        encoder, rows = encode_pooled(table, forecasting, len(validation.held_out))
    problem = Problem(
        task=data.task,
        fields=encoder.fields,
        rows=rows,
        y=data.coded_y,
        weights=data.weights / data.weights.mean(),
        validation=validation,
        seed=seed,
        runtime=runtime,
        unlabelled=None if data.unlabelled is None else encoder(data.unlabelled),
        keep_rows=keep_rows,
    )
    return encoder, problem


def fit_reference(table: TypedTable, encoder: Encoder, scheme: Scheme) -> Reference:
    """What later batches are compared with. An encoder that has pooled rare values reads the table in its own way."""
    schema = encoder.schema
    values = table.values if schema is table.schema else schema.read(table.data.frame)
    return Reference.fit(schema, values, expected_new=[*scheme.time_columns, scheme.group_column])
