PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-all test-slow install lint

run: .venv/installed
	$(BIN)/disq serve --demo

# Three processes fill two cores, since many tests wait for a server or a browser. Tests start many
# more, which are far quicker with cached bytecode.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 3 --dist worksteal

test: .venv/dev-installed
	$(PYTEST) -m 'not slow and not gpu and not allennlp' $(TESTS)

test-all: .venv/dev-installed
	$(PYTEST) $(TESTS)

test-slow: .venv/dev-installed
	$(PYTEST) -m slow $(TESTS)

install: .venv/installed

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "DiSQ needs Python 3.11 or later: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt -e .
	touch $@

.venv/dev-installed: .venv/installed requirements-dev.txt
	$(BIN)/pip install -r requirements-dev.txt
	touch $@
