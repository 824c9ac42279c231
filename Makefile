# Each target sets up what it needs in .venv. All that it takes is Python 3.11 or newer, and for
# the site Node 20 or newer.
PYTHON ?= python3
NEWEST ?= python3
BIN := .venv/bin

.PHONY: demo play test test-lowest test-newest test-small lint bench figures site site-for-tests test-site bench-site

demo: .venv/has-package
	$(BIN)/tinygrad-lr demo

play: .venv/has-package
	$(BIN)/tinygrad-lr play

test: .venv/has-test
	$(BIN)/pytest -n auto --maxprocesses 4

# A quick subset, on the lowest version of each dependency that pyproject.toml allows.
test-lowest: .venv/has-lowest
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip compile --quiet --python .venv-lowest --resolution lowest-direct pyproject.toml \
		| $(BIN)/uv pip install --quiet --python .venv-lowest --constraints - --editable ".[test]"
	.venv-lowest/bin/pytest -n auto --maxprocesses 4 tests/cli tests/tables tests/engine tests/ops

# The engine, the ops, jit, explain and the marker read bytecode. To test them on another Python:
# make test-newest NEWEST=python3.15
test-newest:
	$(NEWEST) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet --disable-pip-version-check \
		numpy graphviz matplotlib pandas scikit-learn ipython rich typer \
		pytest pytest-xdist hypothesis mpmath autograd micrograd
	PYTHONPATH=. .venv-newest/bin/pytest -n auto --maxprocesses 4 tests/engine tests/ops tests/codegen \
		tests/homework/test_promises.py tests/homework/test_spellings.py tests/cli/test_skeleton.py \
		tests/views/test_explain.py

# The README's small install, with pytest beside it.
test-small:
	$(PYTHON) -m venv --clear .venv-small
	.venv-small/bin/pip install --quiet --disable-pip-version-check numpy graphviz pytest
	.venv-small/bin/pip install --quiet --disable-pip-version-check --no-deps .
	.venv-small/bin/pytest --noconftest tests/test_small_install.py

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python benchmarks/whole_script.py
	$(BIN)/python benchmarks/logistic_fit.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/playground.py
	$(BIN)/python benchmarks/fit_scaling.py
	$(BIN)/python benchmarks/diagnose.py
	$(BIN)/python -m benchmarks.marking
	$(BIN)/python -m benchmarks.by_hand

figures: .venv/has-test
	$(BIN)/python docs/make_figures.py

# With a teacher's own assignments and problems: make site SHEETS=folder
site: .venv/has-site docs/site/node_modules/.package-lock.json
	$(BIN)/python -m docs.site.build $(if $(SHEETS),--sheets "$(SHEETS)")

# This has a folder of its own, so that the tests' sheets are never published.
site-for-tests: .venv/has-site docs/site/node_modules/.package-lock.json
	$(BIN)/python -m docs.site.build --for-tests --sheets tests/site/sheets

test-site: site-for-tests .venv/has-test
	$(BIN)/pytest -n auto --maxprocesses 4 tests/site

bench-site: site-for-tests .venv/has-test
	$(BIN)/python -m benchmarks.site_loading

docs/site/node_modules/.package-lock.json: docs/site/package.json docs/site/package-lock.json
	@command -v npm >/dev/null || { echo "The site needs Node 20 or newer, with npm." >&2; exit 1; }
	cd docs/site && npm ci

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
