PYTHON ?= python3
OUT ?= results
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
CORES := $(shell getconf _NPROCESSORS_ONLN)
# For commands that already run one process per core.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TQDM_DISABLE=1
BENCHMARKS ?= $(filter-out %_quality,$(basename $(notdir $(wildcard nbs/benchmarks/*.ipynb))))

.PHONY: all lab test lint export-check notebooks figures bench quality docs

# Both studies on simulated data.
all: .venv/.runtime
	$(BIN)/dementia-nb run --replace --out $(OUT)

.venv/.runtime: settings.ini setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.lab: .venv/.dev
	$(PIP) --editable '.[lab]'
	touch $@

.venv/.dev: .venv/.runtime
	$(PIP) --editable '.[dev,dask]'
	touch $@

lab: .venv/.lab
	$(BIN)/jupyter lab nbs/index.ipynb

test: export-check lint
	$(ONE_THREAD) $(BIN)/nbdev-test --n-workers $(CORES)
	$(ONE_THREAD) $(BIN)/pytest --numprocesses $(CORES) --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Exports into an empty copy, so that a module whose notebook is gone shows up too.
export-check: .venv/.dev
	copy=$$(mktemp -d) && trap 'rm -rf "$$copy"' EXIT && cp -R nbs pyproject.toml "$$copy" && \
	(cd "$$copy" && $(BIN)/nbdev-export) && \
	diff -r -x __pycache__ -x '__init__.py*' -x _modidx.py -x py.typed dementia_nb "$$copy/dementia_nb" || \
	{ echo "dementia_nb differs from the notebooks: run nbdev-export"; exit 1; }

# Refreshes the outputs stored in the notebooks, slow cells included. Only a real kernel can fill in
# the answer at the top of a study, so those run again in one.
notebooks: .venv/.dev
	$(BIN)/nbdev-export
	$(ONE_THREAD) $(BIN)/nbdev-test --n-workers $(CORES) --flags slow --save --cell-timeout 0
	$(BIN)/nbdev-clean
	$(BIN)/jupyter execute --inplace nbs/studies/*.ipynb
	$(BIN)/nbdev-clean

figures: all
	for study in screening subtypes; do \
	  rm -rf figures/$$study && mkdir -p figures/$$study && cp $(OUT)/$$study/figures/*.png figures/$$study; \
	done

# Times us beside each peer. Needs Linux, an idle machine, and R with lme4.
bench: .venv/.dev
	for name in $(BENCHMARKS); do \
	  TQDM_DISABLE=1 $(BIN)/nbdev-test nbs/benchmarks/$$name.ipynb --ignore-fname none --flags slow --save --cell-timeout 0 || exit 1; \
	done
	$(BIN)/nbdev-test nbs/manual/07_benchmarks.ipynb --save
	$(BIN)/nbdev-clean

# The accuracy studies over many seeds.
quality:
	$(MAKE) bench BENCHMARKS="$(basename $(notdir $(wildcard nbs/benchmarks/*_quality.ipynb)))"

docs: .venv/.dev
	@command -v quarto >/dev/null || { echo "make docs needs Quarto: https://quarto.org"; exit 1; }
	$(BIN)/nbdev-docs
