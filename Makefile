# Each target makes the virtual environment that it needs. PYTHON must be 3.11 or later.
PYTHON ?= python3
# The newest ansible-core asks for a newer Python than the collection does.
NEWEST_PYTHON ?= python3.13
PYTEST_ARGS ?=
HEAT_SUITE_ARGS ?=

VENV := .venv
VENVS := .cache/venvs
HEAT_TESTS := .cache/heat-tests
LINK := .cache/ansible_collections/hearth/openstack
PACKAGE := ansible_collections.hearth.openstack
SWEEPS := tests/sweeps tests/model tests/clouds
# What depends on the release of ansible-core or openstacksdk.
COMPATIBILITY := tests/ansible $(addprefix tests/scenarios/test_,lifecycle.py roles.py batch_roles.py) \
	-m "each_release or not starts_ansible"

# The tests start Python hundreds of times, and each start would compile the collection.
unexport PYTHONDONTWRITEBYTECODE
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.cache
inside = PATH="$(CURDIR)/$(1)/bin:$$PATH"

define install
@$(1) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
test -x $(@D)/bin/python || $(1) -m venv $(@D)
$(@D)/bin/python -m pip install --quiet --disable-pip-version-check $(2)
touch $@
endef

.PHONY: help demo test test-sweeps test-ansible test-oldest test-newest test-openstack test-lab-smoke test-guests test-magnum test-heat-suite
.PHONY: lint generated picture bench dist

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F '|' '{printf "%-17s%s\n", $$1, $$2}'

demo: $(VENVS)/demo/.installed | $(LINK) ## Take a stack through its life on the sandbox
	@$(call inside,$(VENVS)/demo) python -m tools.demo

test: $(VENV)/.installed | $(LINK) ## Run the engine's tests on the sandbox
	$(call inside,$(VENV)) pytest -n 3 --dist worksteal -m "not starts_ansible" $(addprefix --ignore ,$(SWEEPS)) $(PYTEST_ARGS)

test-sweeps: $(VENV)/.installed | $(LINK) ## Run the sweeps, the model and the tests of unusual clouds
	$(call inside,$(VENV)) pytest -n 3 --dist worksteal -m "not starts_ansible" $(SWEEPS) $(PYTEST_ARGS)

test-ansible: $(VENV)/.installed | $(LINK) ## Run the tests that start Ansible: roles, examples, Molecule
	$(call inside,$(VENV)) pytest -n 3 --dist worksteal -m starts_ansible $(PYTEST_ARGS)

test-oldest: $(VENVS)/oldest/.installed | $(LINK) ## Test with the oldest ansible-core and libraries
	$(call inside,$(VENVS)/oldest) pytest -n 3 --dist worksteal $(COMPATIBILITY) $(PYTEST_ARGS)

test-newest: $(VENVS)/newest/.installed | $(LINK) ## Test with the newest ansible-core
	$(call inside,$(VENVS)/newest) pytest -n 3 --dist worksteal $(COMPATIBILITY) $(PYTEST_ARGS)

test-openstack: $(VENV)/.installed | $(LINK) ## Run the scenarios on the lab, a real OpenStack (needs root)
	tests/lab/lab up --heat --octavia --ironic --aodh --barbican --designate --manila
	$(call inside,$(VENV)) pytest --cloud lab tests/scenarios tests/clouds tests/fidelity $(PYTEST_ARGS)

test-lab-smoke: $(VENV)/.installed | $(LINK) ## Run a few of them, and adopt one stack from Heat
	tests/lab/lab up --heat
	$(call inside,$(VENV)) pytest --cloud lab -m lab_smoke $(PYTEST_ARGS)

test-guests: $(VENV)/.installed | $(LINK) ## Run the tests that boot real guests, on the lab (needs root)
	tests/lab/lab up
	$(call inside,$(VENV)) pytest --cloud lab --guests tests/guests $(PYTEST_ARGS)

test-magnum: $(VENV)/.installed | $(LINK) ## Deploy and scale Magnum's Kubernetes templates, which are in MAGNUM=FOLDER
	$(call inside,$(VENV)) pytest --magnum="$(or $(MAGNUM),$(error Give MAGNUM=FOLDER: see tests/magnum/test_kubernetes.py))" tests/magnum $(PYTEST_ARGS)

test-heat-suite: $(VENV)/.installed $(HEAT_TESTS)/.installed | $(LINK) ## Run Heat's own functional tests on the sandbox
	@$(call inside,$(VENV)) PYTHONPATH=.cache:$(HEAT_TESTS) python -m tests.heat_suite $(HEAT_SUITE_ARGS)

lint: $(VENV)/.installed | $(LINK) ## Run the linters, the type checker and Ansible's sanity tests
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy -p $(PACKAGE).plugins
	$(VENV)/bin/mypy tests/sandbox tools
	MYPYPATH=tests/lab $(VENV)/bin/mypy tests/lab/*.py
	$(VENV)/bin/mypy --follow-imports silent $(addprefix tests/guests/,client.py fleet.py machines.py mirror.py)
	$(call inside,$(VENV)) tools/lint-collection

generated: $(VENV)/.installed | $(LINK) ## Write the roles' argument specs and the types page anew
	$(VENV)/bin/python -m tools.role_specs
	PYTHONPATH=.cache $(VENV)/bin/python -m tests.tools.types_page

picture: $(VENV)/.installed | $(LINK) ## Draw the README's picture anew, from a run on the sandbox
	$(call inside,$(VENV)) python -m tools.picture

bench: $(VENV)/.installed | $(LINK) ## Time the collection beside Heat on the lab (needs root)
	tests/lab/lab up --heat
	$(call inside,$(VENV)) PYTHONPATH=.cache python -m tests.benchmarks.cluster $(BENCH_ARGS)

dist: $(VENVS)/demo/.installed ## Build the collection's tarball in dist/
	$(VENVS)/demo/bin/ansible-galaxy collection build --force --output-path dist

$(LINK):
	mkdir -p $(@D)
	ln -sfn ../../.. $@

$(VENV)/.installed: requirements.txt requirements-dev.txt
	$(call install,$(PYTHON),-r requirements-dev.txt)

$(HEAT_TESTS)/.installed: tests/heat_suite/requirements.txt | $(VENV)/.installed
	rm -rf $(@D)
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --target $(@D) -r $<
	touch $@

$(VENVS)/demo/.installed: requirements.txt
	$(call install,$(PYTHON),-r requirements.txt ansible-core)

$(VENVS)/oldest/.installed: requirements.txt requirements-oldest.txt
	$(call install,$(PYTHON),-r requirements-oldest.txt)

$(VENVS)/newest/.installed: requirements.txt
	$(call install,$(NEWEST_PYTHON),--upgrade -r requirements.txt ansible-core ansible-runner pytest pytest-timeout pytest-xdist)
