PYTHON ?= python$(shell cat .python-version)
THOROUGHNESS ?= 25
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile
# Byte-compiling all of torch takes a minute, so Python is left to cache the little that is imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-numerics lint benchmark

run: .venv/.run
	$(BIN)/python scripts/evolve.py net=elman case=C

test: .venv/.test
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -q -n 2 --dist worksteal

test-numerics: .venv/.test
	NEUROEVO_THOROUGHNESS=$(THOROUGHNESS) $(BIN)/python -m pytest -q -n 2 \
		tests/engine/test_all_of_float32.py tests/engine/test_random_agents.py \
		tests/optimisers/test_ga.py tests/evaluators/test_lamarck_darwin.py

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.benchmark .venv-jax/.ready
	$(BIN)/python benchmarks/run.py $(PARTS)

# The JAX baselines get an environment of their own. gymnax holds JAX below 0.12.
.venv-jax/.ready:
	$(PYTHON) -m venv .venv-jax
	.venv-jax/bin/pip install --quiet --disable-pip-version-check jax==0.11.2 evosax==0.3.2 gymnax==1.1.0
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/.test .venv/.lint .venv/.benchmark: .venv/.%: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[$*]'
	@touch $@ .venv/.run
