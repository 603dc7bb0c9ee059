# Each target makes the virtual environment that it needs.
PYTHON ?= python3

.PHONY: demo test test-extras lint docs bench

demo: .venv-demo/ready
	.venv-demo/bin/twomode project example:shoppers --onto customer --measure jaccard --top-k 2
	.venv-demo/bin/twomode demo

test: .venv-test/ready
	.venv-test/bin/python -m pytest --numprocesses 2 --dist loadfile

# Also needs Java 17 and Chromium.
test-extras: .venv-test-extras/ready
	.venv-test-extras/bin/python -m pytest -m extras

lint: .venv-lint/ready
	.venv-lint/bin/ruff check
	.venv-lint/bin/ruff format --check
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

# Writes the site to build/site.
docs: .venv-docs/ready
	.venv-docs/bin/python docs/make_reference.py
	.venv-docs/bin/zensical build --strict

TOPIC ?= project
bench: .venv-bench/ready .venv-peers/ready
	TWOMODE_PEER_PYTHON=.venv-peers/bin/python .venv-bench/bin/python -m benchmarks.$(TOPIC)

# These benchmark peers have no build for Python 3.15.
PEER_PYTHON ?= python3.12
.venv-peers/ready:
	$(PEER_PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet fastnode2vec python-graphblas
	touch $@

# Further pip arguments, such as a CPU build of PyTorch.
PIP_ARGS ?=
.PRECIOUS: .venv-%/ready
.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet $(PIP_ARGS) --editable ".$(if $(filter demo,$*),,[$*])"
	touch $@
