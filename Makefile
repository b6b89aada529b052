PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin

.PHONY: install demo test lint wheel-check

install:
	@$(PYTHON) scripts/install.py train cluster bench dev $(PIP_FLAGS)

demo:
	@$(PYTHON) scripts/demo.py --seed $(SEED)

test: install
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	$(BIN)/mypy scripts

wheel-check:
	PYTHON=$(PYTHON) bash .ci/check-wheel
