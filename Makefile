PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DATA_FLAG := $(if $(DATA),--data "$(DATA)")

.PHONY: demo test lint rows

demo: $(VENV)/.installed
	$(BIN)/sightbench demo $(DATA_FLAG)

test: $(VENV)/.installed-with-extras
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.installed-with-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

rows: $(VENV)/.installed-with-extras
	$(BIN)/python -m tools.rows $(if $(DATA),--data-dir "$(DATA)")

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14) and "sightbench needs Python 3.11 to 3.13. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

$(VENV)/.installed-with-extras: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[torch,inspect,dev]"
	touch $@ $(VENV)/.installed
