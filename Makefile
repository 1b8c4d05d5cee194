PYTHON ?= python3
USUAL_TORCH := torch==2.13.0
TORCH ?= $(USUAL_TORCH)
# Other requirements, such as PINS='numpy==1.24.0 protobuf==4.22.0'.
PINS ?=

# Each choice of the three has its own environment.
CHOICE := $(strip $(PYTHON) $(TORCH) $(PINS))
ifeq ($(CHOICE),python3 $(USUAL_TORCH))
VENV := .venv
else
VENV := .venvs/$(shell printf %s '$(TORCH)' | tr -cd 'a-z0-9.')-$(firstword $(shell printf %s '$(CHOICE)' | cksum))
endif
BIN := $(VENV)/bin
READY := $(VENV)/.ready
export PADDLE_COMPAT_OFFLINE := 1

.PHONY: demo test lint

demo: $(READY)
	$(BIN)/paddle-compat run examples/demo.py

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python tools/check_source.py

$(READY): pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "$(TORCH)" $(foreach pin,$(PINS),"$(pin)") -e ".[dev]"
	touch $@
