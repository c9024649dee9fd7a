# Each target installs what it needs into .venv first.
PYTHON ?= python3
BIN := .venv/bin
# A hung test ends its worker. A new worker would only hang on the same test.
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --max-worker-restart 0
# Without bytecode, each process that a test starts would compile SciPy and numba again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick lint docs benchmark

demo: .venv/.core
	$(BIN)/offchart demo

test: .venv/.test
	$(PYTEST)

test-quick: .venv/.test
	$(PYTEST) -m "not slow"

lint: .venv/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.11 check --error-on-warnings

docs: .venv/.test
	rm -rf site
	$(BIN)/sphinx-build -q -W -E -d build/doctrees docs site

benchmark: .venv/.benchmarks
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"

.venv/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile -e .
	touch $@

.venv/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile -e ".[als,audio,cluster,delta,study]" --group test --group lint --group docs
	touch $@

.venv/.benchmarks: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e ".[als,audio,cluster]" --group benchmarks
	touch $@
