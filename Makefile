# The front door to CMake. A target installs what it lacks, and says so.
PREFIX ?= /usr/local
TUFA_VENV ?= build/venv
LIBTENSORFLOW ?= build/libtensorflow
GRADLE ?= build/gradle
KUBERNETES ?= build/kubernetes
BENCH_VENV ?= build/bench-venv
PYTHON = $(TUFA_VENV)/bin/python
PYTEST = $(PYTHON) -m pytest -q
CTEST = ctest --output-on-failure --no-tests=error --parallel $(JOBS) --test-dir
JOBS = $(shell nproc)
C_FILES = $(shell find $(wildcard bench examples include python src tests tools) -name '*.[ch]')

.PHONY: all demo install deb image test test-quick test-arm test-cluster test-full fuzz lint lint-quick tidy docs bench clean setup-build setup-test setup-arm
.NOTPARALLEL:

all: setup-build build-release

demo: all
	@echo; echo "Which digit is this?"; cat examples/digits/sample.txt; echo
	build/bin/tufa run examples/digits/model --input examples/digits/sample.npy

install: all
	cmake --install build --prefix $(abspath $(PREFIX))

deb: all
	@tools/setup packages deb
	cpack --config build/CPackConfig.cmake

image: all
	tools/image build/bin build/tufa-image.tar

# The C tests, and those of the command line. None of them imports TensorFlow.
test-quick: setup-test build-test
	$(CTEST) build
	$(PYTEST) tests/cli

# With TUFA_SHADOW, a sanitized library also runs every case that is compared with TensorFlow.
APART = tests/cli tests/export tests/kube tests/net tests/python tests/serve tests/sync
test:
	@tools/setup packages build test
	@tools/together '$(MAKE) -s setup-test' '$(MAKE) -s build-test build-asan'
	@$(MAKE) -s lint-quick
	@tools/together \
		'TUFA_SHADOW=build/asan $(PYTEST) --every-op $(APART:%=--ignore=%)' \
		'TUFA_SHADOW=build/asan $(PYTEST) $(APART)' \
		'$(CTEST) build && $(CTEST) build/asan' \
		'TUFA_BUILD=build/asan nice $(PYTEST) tests/cli tests/net tests/test_corpus.py' \
		'nice -n 19 $(MAKE) -s tidy'

# The whole product, cross-built with NEON kernels and run under qemu. An A72 has no dot product.
test-arm: setup-arm build-arm
	$(CTEST) build/arm
	TUFA_BUILD=build/arm $(PYTEST) tests/plan tests/runtime tests/cli/test_run.py tests/net tests/test_corpus.py
	QEMU_CPU=cortex-a72 TUFA_BUILD=build/arm $(PYTEST) tests/plan/test_quantized.py

# A real control plane and kubelet, in namespaces of their own.
test-cluster: setup-test build-test
	@tools/setup packages cluster
	@tools/setup conda $(KUBERNETES) tests/kube/requirements.txt
	@tools/setup unpack $(KUBERNETES)/runtime containerd runc
	TUFA_KUBERNETES=$(KUBERNETES) $(PYTEST) -m sweep tests/kube

# FUZZ_TARGETS and FUZZ_SECONDS narrow it. What it finds is kept in build/fuzz/work.
fuzz:
	@tools/setup packages build fuzz
	@cmake --preset fuzz --log-level=WARNING >/dev/null
	@cmake --build build/fuzz --parallel $(JOBS) --target fuzz
	@$(if $(filter model,$(or $(FUZZ_TARGETS),model)),$(MAKE) -s build/fuzz/work/model/corpus)
	@echo $(or $(FUZZ_TARGETS),$$(build/fuzz/tests/fuzz)) | xargs -n 1 -P $(JOBS) sh -c \
		'tools/together "build/fuzz/tests/fuzz --target=$$0 -verbosity=0 $(FUZZ_SECONDS:%=-max_total_time=%)"'

# The tests against TensorFlow know what each op accepts.
build/fuzz/work/model/corpus: | setup-test build-test
	TUFA_SEEDS=$(abspath $@) $(PYTEST) tests/ops tests/plan tests/import

test-full: test test-arm test-cluster fuzz build-tsan
	@tools/setup packages full deb
	$(CTEST) build/tsan
	TUFA_BUILD=build/tsan $(PYTEST) tests/cli tests/net tests/compat tests/test_corpus.py
	TUFA_BUILD=build/tsan $(PYTEST) -m "" tests/serve
	TUFA_BUILD=build/tsan $(PYTEST) tests/kube
	@tools/setup conda $(LIBTENSORFLOW) tests/compat/requirements.txt
	TUFA_LIBTENSORFLOW=$(LIBTENSORFLOW) $(PYTEST) tests/compat
	TUFA_BUILD=build/asan $(PYTEST) tests/sync
	TUFA_BUILD=build/asan $(PYTEST) -m sweep tests/cli/test_damage.py
	TUFA_SURROUNDED_CASES=20 TUFA_CONVERT_ALL=1 $(PYTEST) tests/ops
	@tools/setup conda $(GRADLE) tests/sync/requirements.txt
	TUFA_GRADLE=$(GRADLE) $(PYTEST) -m sweep --ignore=tests/kube

lint: lint-quick tidy

# For after a build.
tidy:
	@echo $(filter-out %/ask_tensorflow.c,$(filter %.c,$(C_FILES))) | \
		xargs -n 4 -P $(JOBS) clang-tidy -p build --quiet --extra-arg=-fno-caret-diagnostics

lint-quick: setup-test build-test
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy .
	$(PYTHON) tools/check_includes.py src

docs: setup-test build-test
	$(PYTHON) tools/ops_doc.py build/tools/op_table > build/ops.md
	mv build/ops.md docs/ops.md

# The peers are current releases, so they cannot share a venv with the tests' oracle.
bench: setup-build build-release
	@tools/setup packages bench
	@tools/setup venv $(BENCH_VENV) bench/requirements.txt
	$(BENCH_VENV)/bin/python -m bench $(BENCH_FLAGS)

clean:
	rm -rf build

setup-build:
	@tools/setup packages build

setup-test:
	@tools/setup packages build test
	@tools/setup venv $(TUFA_VENV) tests/requirements.txt

setup-arm: setup-test
	@tools/setup packages arm
	@tools/setup arm build/arm/root

# One for each preset in CMakePresets.json.
build-%:
	@cmake --preset $* --log-level=WARNING >/dev/null
	@cmake --build build$(if $(filter %san arm,$*),/$*) --parallel $(JOBS)
