PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin
READY := .venv/.installed
DEMO := runs/demo-$(SEED)

.PHONY: install demo test lint wheel-check

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PIP_FLAGS) --constraint constraints.txt \
		--editable ".[train,cluster,bench,dev]"
	touch $@

# Trains from nothing each time, then plays shuffles that no training run deals.
demo: $(READY)
	rm -rf $(DEMO)
	$(BIN)/rummy train --out $(DEMO) --steps 500000 --seed $(SEED)
	$(BIN)/rummy tournament minscore mindist random --challenger $(DEMO)/policy.onnx:label=my-ppo \
		--deals 5000 --workers 2

test: $(READY)
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel-check: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" bash .ci/check-wheel
