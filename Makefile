PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test quick lint docs

run: .venv/.installed
	exec $(BIN)/corvid run

test: .venv/.developing
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

quick: .venv/.developing
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal -m "not slow and not model" \
		$(addprefix tests/core/,access chat plugin settings text) \
		tests/core/agent/test_*.py tests/bots/markdown tests/bots/test_api.py tests/test_docs.py

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.developing
	$(BIN)/python -m tests.settings_reference

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Corvid needs Python 3.11 or later. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Corvid's libraries into .venv. This takes a few minutes, once."
	$(INSTALL) -e .
	@touch $@

.venv/.developing: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e '.[dev]'
	@touch $@ .venv/.installed
