PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt
APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes

# The tests start hundreds of commands. Where Python may not keep bytecode, each would compile the source anew.
COMPILE := $(BIN)/python -m compileall -q shared edge models provisioning cloud

# What the tests run for real, as program:Debian package.
PROGRAMS := influxd:influxdb nginx:nginx-light mosquitto:mosquitto chromium:chromium systemd-analyze:systemd npm:npm git:git
missing = $(foreach p,$1,$(if $(shell PATH="$$PATH:/usr/sbin" command -v $(firstword $(subst :, ,$p))),,$(lastword $(subst :, ,$p))))
need = $(if $(strip $(call missing,$1)),$(APT) update && $(APT) install --no-install-recommends $(call missing,$1))

.PHONY: demo test lint install-check bounds-check system-test mutants arm constraints

demo: $(VENV)/.light
	$(BIN)/spanpulse demo -o demo
	@echo 'Here, that is: $(BIN)/spanpulse console --demo'

test: $(VENV)/.dev tests/provisioning/grafana_schema/node_modules
	$(call need,$(PROGRAMS))
	$(COMPILE)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs a built wheel and a git URL into new environments, and uses them as a stranger would.
install-check: $(VENV)/.dev
	sh .ci/install-check $(abspath $(BIN))/python

# Runs the main paths on the lowest release of each library that pyproject.toml allows.
bounds-check: $(VENV)/.dev
	$(call need,$(PROGRAMS))
	sh .ci/bounds-check $(abspath $(BIN))

# Follows the manual on a new Debian under QEMU. It needs root, and about 45 minutes. STAGES picks some by name.
system-test: $(VENV)/.dev
	$(call need,mmdebstrap:mmdebstrap qemu-system-x86_64:qemu-system-x86 mke2fs:e2fsprogs)
	$(BIN)/pytest -x -s --tb=short --durations=0 tests/system/stages.py -k '$(STAGES)'

# Mutation testing of one AREA, on a SAMPLE of its mutants. docs/figures/mutation.md has the areas and the results.
AREA ?= verdict
SAMPLE ?= 100
SEED ?= 0
mutants: $(VENV)/.dev
	$(call need,$(PROGRAMS))
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/mutants.py $(AREA) --sample $(SAMPLE) --seed $(SEED)

# One window under ARM emulation. It needs micromamba, for ARM's Python.
arm: $(VENV)/.dev
	$(call need,qemu-aarch64-static:qemu-user-static)
	$(BIN)/python benchmarks/arm.py

# Pins today's releases. torch keeps its pin, and so does soupsieve, whose newer ones refuse Debian 12's Python.
constraints:
	rm -rf $(VENV)-fresh && $(PYTHON) -m venv $(VENV)-fresh
	$(VENV)-fresh/bin/pip install --quiet $$(grep -E '^(torch|soupsieve)==' constraints.txt) '.[cloud,dev]'
	$(VENV)-fresh/bin/pip freeze --exclude spanpulse | sed 's/+cpu$$//' > constraints.txt
	rm -rf $(VENV)-fresh

$(BIN)/pip:
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || { $(APT) update && $(APT) install python3-venv; }
	$(PYTHON) -m venv $(VENV)

# Training, the service and the console, without torch or the climate libraries.
$(VENV)/.light: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[console]'
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --quiet --editable '.[cloud,dev]'
	touch $@ $(VENV)/.light

%/node_modules: %/package.json
	$(call need,npm:npm)
	cd $* && npm install --silent --no-package-lock --ignore-scripts
	touch $@
