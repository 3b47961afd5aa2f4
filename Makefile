PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test test-install lint docs kernels wheel web protocol bundle lock clean

demo: $(INSTALLED)
	$(BIN)/striate demo
	mkdir -p build
	$(BIN)/python -m striate.workbench.demo build/patients.csv
	$(BIN)/striate report build/patients.csv --output build/report.html
	@echo
	@echo "Read the offline report in build/report.html, or open the workbench with:"
	@echo "  $(BIN)/striate explore build/patients.csv"

# Each worker starts with one long run of neighbouring tests, so that it alone compiles their kernels and starts
# their cluster or browser. The others find those kernels in the cache.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

test-install: $(INSTALLED)
	$(BIN)/pytest -m install tests/test_install.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

docs: $(INSTALLED)
	$(BIN)/python docs/write_options.py

kernels: $(INSTALLED)
	for verb in find select; do $(BIN)/python release/first_use.py $$verb > src/striate/runtime/first_use/$$verb.json; done

# It carries compiled kernels, which take some minutes to make.
wheel: $(INSTALLED)
	$(BIN)/python release/build.py dist

# Only these three need Node: the front end's bundle is committed.
web: web/node_modules $(INSTALLED)
	$(BIN)/python web/schema.py | npm --prefix web run --silent protocol -- --check
	npm --prefix web run --silent check

protocol: web/node_modules $(INSTALLED)
	$(BIN)/python web/schema.py | npm --prefix web run --silent protocol

bundle: web/node_modules
	npm --prefix web run --silent build

web/node_modules: web/package-lock.json
	npm --prefix web ci --ignore-scripts --no-audit --no-fund
	touch $@

lock: $(INSTALLED)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --upgrade --python-version 3.15 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

clean:
	rm -rf $(VENV)

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
