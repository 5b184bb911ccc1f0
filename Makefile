PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test test-fast interop lint docs bench

run: .venv/.run
	$(BIN)/schemary serve

demo: .venv/.demo
	$(BIN)/schemary serve --demo

test: .venv/.dev
	$(BIN)/pytest -n auto

test-fast: .venv/.dev
	$(BIN)/pytest -n auto --dist worksteal --ignore tests/e2e -m "not service"

# docs/testing.md lists what this needs.
interop: .venv/.dev
	$(BIN)/pytest -n 2 --interop -m "kafka or interop"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# To measure another registry on this machine: make bench URL=http://127.0.0.1:8081
bench: .venv/.dev
ifdef URL
	$(BIN)/python -m benchmarks.load --url $(URL)
else
	$(BIN)/python -m benchmarks.load
	for variant in --auth --store=postgres --store=kafka; do \
		$(BIN)/python -m benchmarks.load $$variant --only by-id latest lookup check-avro register-avro || exit; \
	done
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.wide
	$(BIN)/python -m benchmarks.repositories
	$(BIN)/python -m benchmarks.rules
	$(BIN)/python -m benchmarks.console
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.consumers
	$(BIN)/python -m benchmarks.gateway
	$(BIN)/python -m benchmarks.gateway_kafka
	$(BIN)/python -m benchmarks.usage
	$(BIN)/python -m benchmarks.impact
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.pauses
	$(BIN)/python -m benchmarks.standby
endif

docs: .venv/.dev
	$(BIN)/python scripts/reference.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[kafka]'
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@
