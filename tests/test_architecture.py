"""Rules of the source that neither ruff nor import-linter can state."""

import ast
import itertools
import re
from pathlib import Path

import tabatlas

SOURCE = Path(tabatlas.__file__).parent
TEXTS = {path.relative_to(SOURCE).as_posix(): path.read_text() for path in SOURCE.rglob("*.py")}


def files_with(pattern, within=""):
    return sorted(name for name, text in TEXTS.items() if name.startswith(within) and re.search(pattern, text))


def test_no_module_imports_a_private_name_of_another():
    imported = [
        (name, alias.name)
        for name, text in TEXTS.items()
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    ]
    assert [pair for pair in imported if pair[1].startswith("_")] == []


def test_learners_never_ask_how_rows_are_held_out():
    assert files_with(r"\.scheme\b|is_forecast", within="learners/") == []


def test_saved_state_is_never_taken_from_an_objects_attribute_names():
    saving = files_with(r"def (state|restore)\(")
    assert [name for name in saving if re.search(r"\bvars\(|asdict\(|\*\*state", TEXTS[name])] == []


def test_every_default_is_used_and_says_what_it_trades():
    used = set(re.findall(r"defaults\.(\w+)", "".join(TEXTS.values())))
    body = ast.parse(TEXTS["defaults.py"]).body
    explained = {
        node.targets[0].id: isinstance(following, ast.Expr)
        for node, following in itertools.pairwise(body)
        if isinstance(node, ast.Assign)
    }
    assert explained.keys() == used
    assert all(explained.values())
