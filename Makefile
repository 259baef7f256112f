PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# CuPy is installed for the driver's CUDA version. Without a GPU the tests still need its NVRTC.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\(1[23]\).*/\1/p')
DEMO_PACKAGES := $(if $(CUDA),'cupy-cuda$(CUDA)x[ctk]>=14.1')
NVRTC := 'cupy-cuda12x>=14.1' nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12
TEST_PACKAGES := $(if $(CUDA),,$(if $(filter Linux,$(shell uname)),$(NVRTC)))

.PHONY: demo test lint docs docs-serve names support-table samples array-api-tests library-suites

demo: $(VENV)/.product
	$(BIN)/aclnn-array demo

test: $(VENV)/.tools
	$(BIN)/pytest -n auto --maxprocesses 8

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# The manual as a site, in build/site. A broken link or anchor fails the build.
docs: $(VENV)/.tools
	$(BIN)/zensical build --clean

# The same on localhost, rebuilt as you write. Search works only when the site is served.
docs-serve: $(VENV)/.tools
	$(BIN)/zensical serve

# After a change to the public names or to the operations.
names: $(VENV)/.tools
	$(BIN)/python -m tools.public_names
	$(BIN)/python -m tools.backend_operations
	$(BIN)/python -m tools.numpy_names
	$(BIN)/python -m tests.public_names

support-table: $(VENV)/.product
	$(BIN)/python -m tools.support_table

# After a change to what the manual's samples print. FLAGS may name pages, and --pictures draws
# theirs again.
samples: $(VENV)/.tools
	$(BIN)/python -m tools.samples $(FLAGS)

# make array-api-tests SUITE=/a/checkout/of/data-apis/array-api-tests [DEVICE=sim:a2]
DEVICE ?= cpu
SUITE_FLAGS ?= --max-examples 20 --derandomize --disable-deadline
array-api-tests: $(VENV)/.tools
	@test -d "$(SUITE)/array_api_tests" || { echo "Set SUITE to a checkout of array-api-tests."; exit 2; }
	$(BIN)/pip install --quiet -r "$(SUITE)/requirements.txt"
	cd "$(SUITE)" && ARRAY_API_TESTS_MODULE=aclnn_array ACLNN_ARRAY_DEVICE="$(DEVICE)" \
		"$(abspath $(BIN))/pytest" -q $(SUITE_FLAGS) array_api_tests

# make library-suites [DEVICE=sim:a2]: the Array API tests that scikit-learn and SciPy install.
library-suites: $(VENV)/.tools
	$(BIN)/python -m tools.library_suites scipy --device "$(DEVICE)"
	$(BIN)/python -m tools.library_suites sklearn --device "$(DEVICE)"

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -e . $(DEMO_PACKAGES)
	touch $@

$(VENV)/.tools: $(VENV)/.product
	$(BIN)/pip install --quiet -e '.[test,lint,docs]' $(TEST_PACKAGES)
	touch $@
