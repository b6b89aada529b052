PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin

.PHONY: install demo test test-all test-floors test-libraries lint bench values ppo reference wheel-check

install:
	@$(PYTHON) scripts/install.py train web cluster minari bench dev $(PIP_FLAGS)

demo:
	@$(PYTHON) scripts/demo.py --seed $(SEED)

# In file order: xdist's own order leaves the slowest files, which have few tests, to the end.
PYTEST := $(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

test: install
	$(PYTEST) -m "not slow"

test-all: install
	$(PYTEST)

# On the oldest Gymnasium and PettingZoo that pyproject.toml allows, laid over the usual ones.
test-floors: install
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --upgrade --target .venv/floors \
		$$(sed -nE 's/.*"(gymnasium|pettingzoo)>=([0-9.]+)".*/\1==\2/p' pyproject.toml)
	PYTHONPATH=.venv/floors $(BIN)/pytest -q tests/env/test_aec.py tests/agents/single_seat

test-libraries:
	@$(PYTHON) scripts/install.py train examples dev $(PIP_FLAGS)
	$(BIN)/pytest -q tests/libraries

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	$(BIN)/mypy scripts benchmarks
	$(BIN)/mypy experiments/recipes/value_training

# For example: make bench FLAGS="waits --against ../other-commit"
bench: install
	$(BIN)/python -m benchmarks $(FLAGS)

# Trains the value networks again. The same command resumes.
values: install
	PYTHONPATH=experiments/recipes $(BIN)/python -m value_training $(OUT) $(FLAGS)

ppo: install
	PYTHONPATH=experiments/recipes $(BIN)/python -m ppo_v2 $(OUT) $(FLAGS)

reference: install
	$(BIN)/python scripts/reference.py

wheel-check:
	PYTHON=$(PYTHON) bash .ci/check-wheel
