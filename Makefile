PYTHON ?= python3
BIN := .venv/bin
JOBS ?= score paste detect inpaint scrod nuimages curate publish board cluster scale
INSTALLED := .venv/.installed

.PHONY: demo test lint docs bench mongod

demo: $(INSTALLED)
	$(BIN)/oddroad demo

test: $(INSTALLED) mongod
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

docs: $(INSTALLED)
	$(BIN)/python tests/reference_page.py

bench: $(INSTALLED) mongod
	$(BIN)/python -m compileall -q benchmark builder cards cli core leaderboard # as pip would
	for job in $(JOBS); do PYTHONPATH=tests $(BIN)/python tests/speed/$$job.py $(ARGS) || exit; done

# On some systems FiftyOne brings no MongoDB. Without one, the App's tests skip.
mongod: $(INSTALLED)
	@$(BIN)/python -c 'from oddroad.builder.app.backend import find_mongod as f; f()' 2>/dev/null || { \
	conda=$$(command -v micromamba || command -v mamba || command -v conda) && \
	$$conda create --quiet --yes --prefix "$$PWD/.venv/mongodb" --override-channels -c conda-forge mongodb && \
	ln -sf ../mongodb/bin/mongod $(BIN)/mongod; } || echo "Found no MongoDB, and could not install one."

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "oddroad needs Python 3.11 or later: make PYTHON=python3.11")'
	test -d $(BIN) || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@
