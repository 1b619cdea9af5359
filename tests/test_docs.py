"""The manual's examples run, and the output that it shows is the output that they give.

A `text` block that directly follows a `python` or `sh` block is that block's output.
"""

import re
import shlex
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import tabatlas
from tabatlas.cli import app
from tabatlas.learners.catalogue import ENTRIES
from tabatlas.planning.presets import PRESETS

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
README = ROOT / "README.md"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
TESTED_ELSEWHERE = {DOCS / "architecture.md"}

BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
CANNOT_RUN = re.compile(r"^tabatlas (explore|demo|pretrain)\b|--cluster|--models \S*tabdpt")
"""These serve until they are stopped, take long, or need a cluster or a download. Each has tests of its own."""
NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*\.?\d*")
CLOSE_CALL = re.compile(r"about the same error as|\d+% (less|more) error than(?=\s+boosted)")
"""A blend that is nearly level with its trees may come out on either side of them."""


class Block(NamedTuple):
    language: str
    code: str
    shown: str | None


def runnable_blocks(page):
    """Every Python block, and on the README and the how-to pages also the `tabatlas` lines of each shell block."""
    blocks = []
    for match in BLOCK.finditer(page.read_text(encoding="utf-8")):
        block = Block(*match.groups())
        if block.language == "python":
            blocks.append(block)
        elif page == README or page.parent.name == "how-to":
            lines = [line for line in block.code.splitlines() if line.startswith("tabatlas ")]
            commands = [line for line in lines if not CANNOT_RUN.search(line)]
            if commands:
                blocks.append(block._replace(code="\n".join(commands)))
    return blocks


def stable_words(output):
    """The words of an output. Numbers, and the order of nearly equal learners, differ from machine to machine."""
    text = CLOSE_CALL.sub("", " ".join(output.split()))
    return Counter(re.findall(r"[^\W\d]\w*", NUMBER.sub(" ", text)))


def write_the_files_of_the_readme():
    rng = np.random.default_rng(0)
    rows = np.arange(108)
    sales = pd.DataFrame(
        {
            "Date": pd.Timestamp("2024-01-01") + pd.to_timedelta(rows // 6, "D"),
            "Store": 810 + rows % 6,
            "Region": np.where(rows % 2, "north", "south"),
            "Promo": rng.choice(["yes", "no"], len(rows)),
        }
    )
    sales["Sales"] = 100 + 9 * (rows % 6 * 5 % 6) + 30 * (sales.Promo == "yes") + rng.normal(size=len(rows))
    sales[:90].to_csv("sales.csv", index=False)
    sales[90:].to_csv("new.csv", index=False)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in TESTED_ELSEWHERE and runnable_blocks(page)], ids=name_of
)
def test_the_examples_run_and_give_the_output_shown(page, cli, capfd):
    if page == README:  # The other pages make their own files, so that a reader can follow them.
        write_the_files_of_the_readme()
    namespace = {}
    for block in runnable_blocks(page):
        output = ""
        if block.language == "python":
            capfd.readouterr()
            exec(compile(block.code, name_of(page), "exec"), namespace)
            output = capfd.readouterr().out
        else:
            for line in block.code.splitlines():
                status, out, err = cli(*shlex.split(line, comments=True)[1:])
                assert status == 0, f"{line}\n{err}"
                output += out + err
        if block.shown is not None:
            assert output.strip(), block.code
            assert stable_words(output) == stable_words(block.shown), f"{block.code}\n{output}"


def test_the_tutorial_shows_all_that_it_prints():
    printing = [block for block in runnable_blocks(DOCS / "tutorial.md") if "print(" in block.code]
    assert printing
    assert [block.code for block in printing if not block.shown] == []


def test_a_changed_name_is_noticed_and_a_changed_number_is_not():
    assert stable_words("s1 number 54.3\nkernel 0.2 s") == stable_words("kernel 1,000.5 s\ns1 number -55")
    assert stable_words("s1 number") != stable_words("s1 category")
    assert stable_words("s1 number") != stable_words("s2 number")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def reference(name):
    return (DOCS / "reference" / f"{name}.md").read_text(encoding="utf-8")


def test_the_reference_has_every_public_name():
    documented = re.findall(r"^::: tabatlas\.(\w+)$", reference("api"), re.MULTILINE)
    assert sorted(documented) == sorted(tabatlas.__all__)


def test_the_reference_has_every_command_and_option():
    page = reference("commands")
    commands = get_command(app).commands
    assert re.findall(r"^## `tabatlas (\w+)", page, re.MULTILINE) == list(commands)
    options = {
        option
        for command in commands.values()
        for parameter in command.params
        for option in (*parameter.opts, *parameter.secondary_opts)
        if option.startswith("--")
    }
    assert options - set(re.findall(r"--[a-z-]+", page + reference("files"))) == set()


def test_the_reference_has_every_learner_with_its_effort_in_each_preset():
    pages = reference("learners") + reference("adapters")
    assert [name for name in ENTRIES if f"`{name}`" not in pages] == []
    rows = re.findall(r"^\| `([\w-]+)` \|([\d. ]+)\|([\d. ]+)\|([\d. ]+)\|", pages, re.MULTILINE)
    for column, preset in enumerate(PRESETS.values(), 1):
        shown = {row[0]: float(row[column]) for row in rows if row[column].strip()}
        assert shown == {member.learner: member.effort for member in preset.members}
