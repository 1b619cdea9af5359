"""Every request that the page may make, with its bounds."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Seed = Annotated[int, Field(ge=0, le=1_000_000)]
Coordinate = Annotated[float, Field(ge=-1, le=1)]
Points = Annotated[tuple[tuple[Coordinate, Coordinate, Literal[0, 1]], ...], Field(min_length=2, max_length=150)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Seeded(Request):
    seed: Seed


class Curve(Seeded):
    rows: Annotated[int, Field(ge=8, le=120)]


class Dataset(Request):
    name: Literal["moons", "rings", "blobs", "checks"]


class Fields(Request):
    points: Points


class Query(Fields):
    query: tuple[Coordinate, Coordinate]


class Inside(Request):
    row: Annotated[int, Field(ge=0, lt=30)]
    context: Literal[12, 45, 120]
    view: Annotated[int, Field(ge=0, lt=8)]
    block: Annotated[int, Field(ge=0, lt=1000)]
    head: Annotated[int, Field(ge=0, lt=1000)]


class Row(Request):
    cells: Annotated[list[Annotated[str, Field(max_length=2000)]], Field(max_length=5000)]
