import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tabatlas
from tabatlas.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run_and_print_something(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(EXAMPLE.findall(page.read_text())), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_the_commands_run(page, cli):
    rng, rows = np.random.default_rng(0), np.arange(240)
    sales = pd.DataFrame(
        {"Date": pd.Timestamp("2024-01-01") + pd.to_timedelta(rows // 6, "D"), "Store": 810 + rows % 6}
    )
    sales = sales.assign(Region=np.where(rows % 2, "north", "south"), Promo=rng.choice(["yes", "no"], 240))
    sales["Sales"] = 100 + 9 * (rows % 6 * 5 % 6) + 30 * (sales.Promo == "yes") + rng.normal(size=240)
    sales[:200].to_csv("sales.csv", index=False)
    sales[200:].to_csv("new.csv", index=False)
    lines = re.findall(
        r"^tabatlas (?!explore)([a-z]+(?: -| \w+\.\w).*|models)$", (ROOT / page).read_text(), re.MULTILINE
    )
    assert len(lines) > 2
    for line in lines:
        status, _, err = cli(*shlex.split(line, comments=True))
        assert status == 0, err


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs" / "reference.md").read_text()
    names = [*tabatlas.__all__, *(command.callback.__name__ for command in app.registered_commands)]
    assert [name for name in names if f"`{name}" not in reference] == []
