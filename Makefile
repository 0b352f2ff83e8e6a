PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint wheel

run: .venv/.app
	$(BIN)/python app.py

test: .venv/.dev
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel:
	PYTHON=$(PYTHON) .ci/wheel

# torch goes in first and alone, so that nothing else chooses its build.
.venv/.app: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $$(grep '^torch==' requirements.txt)
	$(BIN)/pip install -q -r requirements.txt -e .
	touch $@

.venv/.dev: .venv/.app
	$(BIN)/pip install -q -r requirements.txt -e '.[dev,measure]'
	touch $@
