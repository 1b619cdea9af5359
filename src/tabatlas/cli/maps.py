"""`tabatlas embeddings` and `tabatlas neighbours`."""

from typing import Annotated

from typer import Argument, Option

from tabatlas.cli import options as o
from tabatlas.cli.display import print_json, print_table
from tabatlas.core.display import records, say
from tabatlas.core.errors import AtlasError
from tabatlas.core.paths import check_output

Column = Annotated[str, Argument(help="A category column.", show_default=False)]


def embeddings(
    model: o.Model,
    column: Column,
    output: o.TableOutput = None,
    projector: Annotated[
        bool, Option("--projector", help="Write -o NAME.tsv and NAME.metadata.tsv, for the Embedding Projector.")
    ] = False,
    checkpoint: o.MovedCheckpoint = None,
) -> None:
    """Export a category column's map: one vector for each level."""
    from tabatlas.tables.output import check_writable, write_table

    if projector and (output is None or output.suffix.lower() != ".tsv"):
        raise AtlasError("--projector writes two TSV files. Name the first with -o NAME.tsv.")
    if output is not None:
        check_output(output, model)
        check_writable(output)
    table = o.open_model(model, "embeddings", checkpoint).embeddings(column)
    if output is not None and projector:
        labels = output.with_suffix(".metadata.tsv")
        write_table(table, output, header=False)
        write_table(table.index.to_frame().astype("str").fillna("(missing)"), labels, header=False)
        say(f"Wrote {len(table):,} levels to {output} and {labels}.")
        return
    write_table(table.reset_index(), output)
    if output is not None:
        say(f"Wrote {len(table):,} levels to {output}.")


def neighbours(
    model: o.Model,
    column: Column,
    value: Annotated[str, Argument(help="One of its levels.", show_default=False)],
    count: Annotated[int, Option("-n", "--count", min=1, help="How many to show.")] = 5,
    checkpoint: o.MovedCheckpoint = None,
    as_json: o.Json = False,
) -> None:
    """Show the levels whose effect on the target is most like one level's."""
    table = o.open_model(model, "neighbours", checkpoint).neighbours(column, value, count).reset_index(names="level")
    if as_json:
        print_json(records(table))
    else:
        print_table(table, {"distance": ".3f", "rows": ","})
