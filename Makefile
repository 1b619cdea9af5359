PYTHON ?= python3
BIN := .venv/bin
# The pin keeps every level of install on the same build of torch. Most installed modules are never imported, so
# compiling them all would be wasted time.
INSTALL := $(BIN)/pip install --quiet --no-compile torch==2.13.0

.PHONY: demo test test-slow test-adapters lint docs benchmark
.NOTPARALLEL:

demo: .venv/installed-core
	$(BIN)/tabatlas demo

test: .venv/installed-test
	$(BIN)/pytest -n auto -m "not slow"

test-slow: .venv/installed-test
	$(BIN)/pytest -n auto -m slow

test-adapters: .venv/installed-adapters
	$(BIN)/pytest -n auto tests/adapters

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/mkdocs build --strict

benchmark: .venv/installed-bench
	$(BIN)/python benchmarks/accuracy.py

# Each level of install has a stamp file, and adds one extra of pyproject.toml to the same environment.

# The import compiles the large libraries now, so that the demo's first fit does not wait for that.
.venv/installed-core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	$(BIN)/python -c 'import lightgbm, pandas, sklearn, torch'
	touch $@

.venv/installed-%: .venv/installed-core
	$(INSTALL) --editable '.[$*]'
	touch $@

# AutoGluon pins an older pandas, so it is installed without its dependencies. The extra lists what Mitra imports.
.venv/installed-adapters: .venv/installed-test
	$(INSTALL) --editable '.[test,adapters]'
	$(INSTALL) --no-deps $(foreach part,common core features tabular,autogluon.$(part)==1.6.3)
	touch $@
