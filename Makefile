PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
DEMO ?= demo

.PHONY: install demo test lint

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[ray,autotrace,dev]'
	touch $@

demo: install
	mkdir -p $(DEMO)
	cd $(DEMO) && $(BIN)/sketchpipe build-data
	cd $(DEMO) && $(BIN)/sketchpipe train
	cd $(DEMO) && $(BIN)/sketchpipe evaluate
	cd $(DEMO) && $(BIN)/sketchpipe draw "$(CURDIR)/docs/pictures/example.jpg" --model runs/quick -o example.svg

test: install
	$(BIN)/pytest

# mypy finds the folders under their installed names through a link.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p $(VENV)/typing && ln -sfn "$(CURDIR)" $(VENV)/typing/sketchpipe
	cd $(VENV)/typing && $(BIN)/mypy --config-file "$(CURDIR)/pyproject.toml" \
		$(foreach folder,$(dir $(wildcard */__init__.py)),-p sketchpipe.$(folder:/=)) -p sketchpipe.benchmarks
