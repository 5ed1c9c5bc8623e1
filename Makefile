PYTHON ?= python3
STUDY ?= config.yaml
BIN := .venv/bin
READY := .venv/ready

.PHONY: study paper test lint test-slow bench costs pins

study: $(READY)  ## run config.yaml, or STUDY=FILE, on this machine
	$(BIN)/lstat run $(STUDY)

paper: $(READY)  ## run the paper's whole study
	$(BIN)/lstat run workflow/studies/paper.yaml

test: lint  ## linter, type checker and tests
	$(BIN)/pytest -m "not slow"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-slow: $(READY)  ## the tests that take minutes each
	$(BIN)/pytest -m slow

bench: $(READY)  ## lstat beside its peers
	$(BIN)/python -m benchmarks

costs: $(READY)  ## the cost model beside measured studies
	$(BIN)/python -m benchmarks.studies

pins:  ## pin the newest versions in envs/requirements.txt
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet ".[dev]"
	build/pins/bin/pip freeze --exclude lstat > envs/requirements.txt

# An environment from cluster/setup.sh is left as it is: pip would put the mpich wheel back.
$(READY): pyproject.toml envs/requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -e .venv/enter || $(BIN)/python -m pip install --quiet --disable-pip-version-check \
		--constraint envs/requirements.txt --editable ".[dev]"
	touch $@
