# Each target builds the environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BASE ?= HEAD
BENCH ?= $(patsubst tests/benchmarks/bench_%.py,%,$(wildcard tests/benchmarks/bench_*.py))
# The lower bounds in pyproject.toml.
OLDEST := scikit-learn==1.6.0 numpy==2.0.0 scipy==1.13.0 pandas==2.2.2 joblib==1.4.0 \
	matplotlib==3.9.0 imbalanced-learn==0.13.0 dask==2024.8.0 polars==1.0.0 narwhals==2.0.1 \
	duckdb==1.3.0 --excludes .ci/not-with-oldest.txt

.PHONY: setup demo test test-long test-compat same lint doc bench bench-rivals dist check-dist
.PRECIOUS: $(VENV)/.with-%

# Uncached, each worker process would compile scikit-learn again.
unexport PYTHONDONTWRITEBYTECODE

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# uv installs in a tenth of pip's time.
$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.with-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[$*]" $(PINS)
	touch $@

# pip's own settings may say which build of PyTorch to take.
$(VENV)/.with-bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	touch $@

setup: | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[test,lint,doc,dist]"
	touch $(addprefix $(VENV)/.with-,test lint doc dist)

demo: $(VENV)/.with-examples
	$(BIN)/python examples/demo.py

test: $(VENV)/.with-test
	MPLBACKEND=agg OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal

test-long:
	FAIRENS_LONG=1 $(MAKE) test

# An older imbalanced-learn would let in a scikit-learn with which it fails to import.
test-compat:
	$(MAKE) test VENV=.venv-oldest PINS="$(OLDEST)"
	PYENV_VERSION=3.13 $(MAKE) test VENV=.venv-3.13 PYTHON=python3.13 PINS="'imbalanced-learn>=0.14.1'"

# Both versions of the package run the cases of the working tree.
same: $(VENV)/.with-test
	rm -rf build/base && mkdir -p build/base/tests
	git archive $(BASE) sklearn_fairens | tar -x -C build/base
	cp -r tests/__init__.py tests/outputs build/base/tests
	cd build/base && $(abspath $(BIN))/python -m tests.outputs record ../old.pkl
	$(BIN)/python -m tests.outputs record build/new.pkl
	$(BIN)/python -m tests.outputs compare build/old.pkl build/new.pkl

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

doc: $(VENV)/.with-doc
	$(BIN)/python -m sphinx -W --keep-going -q -b html doc doc/_build/html

bench: $(VENV)/.with-bench
	@# Its own pins would bring in NumPy 1.
	$(BIN)/python -m pip install --quiet --no-deps error-parity
	set -e; for name in $(BENCH); do $(BIN)/python -m tests.benchmarks.bench_$$name $(PARTS); done

# FairGBM and AdaFair need an older scikit-learn, and AdaFair leaves six and pandas undeclared.
bench-rivals: $(VENV)/.with-bench
	$(PYTHON) -m venv .venv-rivals
	.venv-rivals/bin/python -m pip install --quiet fairgbm==0.9.14 adafair==0.1.5 \
		scikit-learn==1.3.2 numpy==1.26.4 pandas==2.1.4 six
	$(BIN)/python -m tests.benchmarks.bench_claims_pruning rivals

dist: $(VENV)/.with-dist
	rm -rf dist
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m build --quiet --installer uv

check-dist: dist
	PYTHON=$(PYTHON) UV=$(abspath $(BIN)/uv) bash .ci/check-dist
