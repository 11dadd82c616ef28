# Everything here works in a new clone: Python packages go into .venv, and servers are private and short-lived.

PYTHON ?= python3
BIN := .venv/bin

.PHONY: help demo dev test lint format chaos model bench requirements

help: ## List these targets.
	@sed -n 's/^\([a-z]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "make %-13s %s\n", $$1, $$2}'

demo: .venv/installed ## Settle a few hundred boletos on private servers.
	@$(BIN)/liquida demo $(ARGS)

dev: .venv/installed ## Leave the fleet running, with a trickle of payments.
	@$(BIN)/liquida dev

test: .venv/installed-dev ## Run the tests; ARGS go to pytest.
	$(BIN)/python -m app.sandbox.programs
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev ## Check style, types and the direction of imports.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev ## Mend what ruff can.
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

chaos: .venv/installed ## Run the crash suite; ARGS="--seed 7 --payments 2000" changes it.
	$(BIN)/python -m tests.chaos $(ARGS)

model: .venv/installed-dev ## Hold the ledger against true cash; ARGS="--histories 5000" shortens it.
	$(BIN)/python -m tests.model $(ARGS)

bench: .venv/installed-dev ## Run the benchmarks.
	$(BIN)/python -m benchmarks $(ARGS)

PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make requirements"

requirements: ## Pin what pyproject.toml asks for; ARGS=--upgrade moves the pins.
	@test -x $(BIN)/uv || $(MAKE) .venv/installed-dev
	$(PIN) $(ARGS) --output-file requirements.txt
	$(PIN) $(ARGS) --extra dev --constraint requirements.txt --output-file requirements-dev.txt

# Outside this folder, as pyenv would insist on the version that .python-version names for hosting platforms.
$(BIN)/pip:
	@cd / && $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Liquida needs Python 3.11 or newer: make PYTHON=python3.11")'
	cd / && $(PYTHON) -m venv "$(CURDIR)/.venv"

.venv/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	@touch $@
