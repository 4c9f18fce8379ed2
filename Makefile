PYTHON ?= python3
BIN := .venv/bin

# The installs below leave bytecode to the first import. Unless it is kept, each process is slow to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: quickstart test lint docs pictures check-bounds check-wheel check-git check-oldest

quickstart: .venv/.base
	$(BIN)/python examples/quickstart.py

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.dev
	$(BIN)/sphinx-build -q -W $(SPHINX_OPTIONS) -b html docs docs/_build

pictures: docs
	cd docs/images && for name in plot_*.png; do cp ../gallery/images/sphx_glr_$$name $$name; done

check-bounds:
	NUMBA_BOUNDSCHECK=1 $(MAKE) test

# $(1) is installed into a new environment, where $(2) then runs from another directory.
define in_clean_environment
	scratch=$$(mktemp -d) && trap 'rm -rf $$scratch' EXIT && $(PYTHON) -m venv $$scratch && \
	$$scratch/bin/pip install -q --no-compile $(1) && cd $$scratch && $(2)
endef

check-wheel: .venv/.dev
	rm -rf dist && $(BIN)/python -m build > /dev/null
	$(call in_clean_environment,"$$(echo dist/*.whl)[examples]",bin/python $(CURDIR)/examples/quickstart.py)

check-git:
	$(call in_clean_environment,git+file://$(CURDIR) statsmodels,bin/python $(CURDIR)/examples/quickstart.py)

OLDEST = $(shell grep -oE '"[][a-z-]+>=[0-9.]+"' pyproject.toml | grep -v setuptools | sed 's/>=/==/')
check-oldest:
	$(call in_clean_environment,".[test]" $(OLDEST),bin/pytest -q -n 2 --dist loadfile --no-loadscope-reorder $(CURDIR)/tests)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[examples]"
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -e ".[dev]"
	touch $@ .venv/.base
