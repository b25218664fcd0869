# Every target does its own set-up: system packages through scripts/need, the rest in .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
BUILD := build/python
NEED := scripts/need
FUZZ_SECONDS ?= 30
JOBS := $(shell getconf _NPROCESSORS_ONLN)
export PATH := $(BIN):$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)

SOURCES = $(wildcard $(shell git ls-files --cached --others --exclude-standard \
	'*.c' '*.cpp' '*.h' '*.hpp' '*.cu'))
INSTALL := $(BIN)/pip install --quiet --no-build-isolation -Cbuild-dir=$(BUILD)

TEST_PACKAGES := '/*/include/gtest:libgtest-dev' pkg-config:pkg-config readelf:binutils \
	'/usr/lib/*/libopenblas.so.0:libopenblas0' '/usr/lib/*/libOpenCL.so.1:ocl-icd-libopencl1' \
	/etc/OpenCL/vendors/pocl.icd:pocl-opencl-icd /usr/include/CL/cl.h:opencl-c-headers \
	/usr/include/simde:libsimde-dev

# With those packages, a back end that is unavailable is a failure and not a skip.
test test-slow: export TRUENEAR_TEST_REQUIRE ?= blas,opencl

EXTRAS := dev
test-all test-slow: EXTRAS := dev,test-all

.PHONY: demo docs test test-all test-slow test-clang mutations slow-packages bench gpu-check \
	lint format package build sanitize fuzz clean
.NOTPARALLEL:

# Without apt-get, see examples/python/demo.py for the files, and run: make demo IMAGES=FOLDER
IMAGES ?= /usr/share/datasets/fashion-mnist
demo: .venv/ready
	$(NEED) '$(IMAGES)/train-images-idx3-ubyte.gz:dataset-fashion-mnist'
	$(INSTALL) --editable '.[demo]' -Ccmake.define.TRUENEAR_BUILD_TESTS=OFF
	$(BIN)/python examples/python/demo.py '$(IMAGES)'

# The manual, in build/site. A broken link or anchor fails it, here and in the Python tests.
docs: .venv/ready
	$(INSTALL) --editable '.[docs]' -Ccmake.define.TRUENEAR_BUILD_TESTS=OFF
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo 'To read and search it: python3 -m http.server --bind 127.0.0.1 --directory build/site'

# The Python tests leave a core idle, so the linters run beside them.
test: build
	ctest --test-dir $(BUILD) --output-on-failure --parallel $(JOBS) --label-exclude slow
	nice $(MAKE) --assume-old=build lint >$(BUILD)/lint.log 2>&1 & \
		$(BIN)/pytest -q; tests=$$?; wait $$!; lint=$$?; cat $(BUILD)/lint.log; \
		[ $$tests -eq 0 ] && [ $$lint -eq 0 ]

test-all: slow-packages test test-platforms wheels test-clang sanitize fuzz test-slow mutations

# The tests that are marked as slow, and the C++ tests again with more seeds.
test-slow: slow-packages build
	TRUENEAR_TEST_SEEDS=5 ctest --test-dir $(BUILD) --output-on-failure --parallel $(JOBS)
	$(BIN)/pytest -q -m slow

mutations: .venv/ready
	$(NEED) $(TEST_PACKAGES)
	$(BIN)/python tests/mutation/narrow_the_bound.py

include platforms.mk

# The optimised library from the other compiler, which assumes other things of vector types.
test-clang: .venv/ready
	$(NEED) clang++:clang $(TEST_PACKAGES)
	cmake -S . -B build/clang -G Ninja -DTRUENEAR_BUILD_TESTS=ON \
		-DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
	cmake --build build/clang --target conformance_test cpu_kernels_test
	ctest --test-dir build/clang --output-on-failure --parallel $(JOBS) \
		--tests-regex '^(conformance_cpu_(avx2|portable)|cpu_kernels_test)$$'

# Before the build, which looks for these.
slow-packages:
	$(NEED) qemu-x86_64:qemu-user oclgrind:oclgrind hipcc:hipcc /usr/include/hip:libamdhip64-dev

# For example: make bench ARGS="search --only minilm"
bench: package
	$(NEED) /usr/share/datasets/fashion-mnist:dataset-fashion-mnist /usr/share/wordnet:wordnet-base
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python -m bench $(ARGS)

# Offline, with the machine's own Python. For example:
# make gpu-check BACKEND=opencl ARGS="--rows 9000"
gpu-check: PATH := $(subst $(BIN):,,$(PATH))
gpu-check:
	PYTHON='$(PYTHON)' BACKEND='$(BACKEND)' scripts/gpu-check $(ARGS)

lint: build
	$(NEED) clang-format:clang-format clang-tidy:clang-tidy
	@clang-format --dry-run --Werror $(SOURCES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python scripts/tidy.py $(BUILD)

format: .venv/ready
	@clang-format -i $(SOURCES)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# The Python package, editable.
package: .venv/ready
	$(INSTALL) --editable '.[test]' -Ccmake.define.TRUENEAR_BUILD_TESTS=OFF

# The package and the C++ tests, from one build of the core.
build: .venv/ready
	$(NEED) $(TEST_PACKAGES)
	$(INSTALL) --editable '.[$(EXTRAS)]' -Ccmake.define.TRUENEAR_BUILD_TESTS=ON \
		-Ccmake.define.TRUENEAR_WERROR=ON -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON
	cmake --build $(BUILD)

sanitize: sanitize-address,undefined sanitize-thread

# OpenBLAS is not instrumented, so the hand-over to its own threads would look like a race.
sanitize-thread: export OPENBLAS_NUM_THREADS := 1

sanitize-%: .venv/ready
	$(NEED) $(TEST_PACKAGES)
	cmake -S . -B 'build/$(subst $(COMMA),-,$*)' -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo \
		-DCMAKE_CXX_FLAGS_RELWITHDEBINFO='-O1 -g1' -DTRUENEAR_BUILD_TESTS=ON -DTRUENEAR_SANITIZE=$*
	cmake --build 'build/$(subst $(COMMA),-,$*)'
	ctest --test-dir 'build/$(subst $(COMMA),-,$*)' --output-on-failure --parallel $(JOBS) \
		--label-exclude slow
COMMA := ,

fuzz: fuzz-gallery fuzz-module

# The corpus grows in build/fuzz, from the seeds in tests/format; a failing input lands there too.
fuzz-%: .venv/ready
	$(NEED) clang++:clang '/usr/lib/llvm-*/lib/clang/*/lib/*/libclang_rt.fuzzer*:libclang-rt-dev'
	cmake -S . -B build/fuzz -G Ninja -DTRUENEAR_FUZZ=ON \
		-DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
	cmake --build build/fuzz --target fuzz_$*
	mkdir -p build/fuzz/corpus/$*
	build/fuzz/tests/fuzz/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -max_len=65536 -timeout=10 \
		-malloc_limit_mb=64 -artifact_prefix=build/fuzz/ build/fuzz/corpus/$* tests/format/$*

.venv/ready: pyproject.toml
	$(NEED) c++:g++ $(PYTHON):python3
	$(PYTHON) -m venv .venv || { $(NEED) /nowhere:python3-venv && $(PYTHON) -m venv .venv; }
	$(BIN)/pip install --quiet --upgrade pip wheel 'scikit-build-core>=1.0' 'nanobind>=3.1,<4' cmake ninja
	touch $@

clean:
	rm -rf build .venv
