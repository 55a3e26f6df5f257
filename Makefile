PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark models

demo: .venv/installed
	$(BIN)/nasion demo

test: .venv/installed-test
	OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --dist worksteal

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-benchmark
	$(BIN)/python benchmarks/run.py "$(FACE_MODEL)"

models: .venv/installed
	$(BIN)/python -m nasion.shipping --face-model "$(FACE_MODEL)"

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
