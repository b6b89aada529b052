PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin

.PHONY: install demo test lint wheel-check

install:
	@$(PYTHON) scripts/install.py train cluster bench dev $(PIP_FLAGS)

demo:
	@$(PYTHON) scripts/demo.py --seed $(SEED)

# In file order: xdist's own order leaves the slowest files, which have few tests, to the end.
test: install
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	$(BIN)/mypy scripts

wheel-check:
	PYTHON=$(PYTHON) bash .ci/check-wheel
