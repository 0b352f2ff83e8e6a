PYTHON ?= python3

.PHONY: run test lint wheel

run:
	$(PYTHON) run.py

test lint:
	$(PYTHON) run.py $@

wheel:
	PYTHON=$(PYTHON) .ci/wheel
