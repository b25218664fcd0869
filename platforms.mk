# The builds for other systems than this one, and the wheels. docs/installing.md says what each runs.
.PHONY: test-platforms test-arm test-windows test-musl build-macos wheels zig

TOOLCHAINS := $(CURDIR)/cmake/toolchains
WITH_TESTS := -G Ninja -DTRUENEAR_BUILD_TESTS=ON -Wno-deprecated
CTEST := ctest --output-on-failure --parallel $(JOBS) --test-dir
GOOGLETEST := /usr/src/googletest:googletest
# Left to the shell, since make would look before the recipe has installed it.
MINGW_CXX := /usr/lib/gcc/x86_64-w64-mingw32/*-posix/include/c++

test-platforms: test-arm test-windows test-musl build-macos

# On emulated CPUs with and without each Arm extension.
test-arm: .venv/ready
	$(NEED) aarch64-linux-gnu-g++:g++-aarch64-linux-gnu qemu-aarch64:qemu-user $(GOOGLETEST)
	cmake -S . -B build/arm $(WITH_TESTS) -DTRUENEAR_WERROR=ON --toolchain $(TOOLCHAINS)/aarch64.cmake
	cmake --build build/arm --target conformance_test cpu_kernels_test
	$(CTEST) build/arm --tests-regex '^arm_'
	scripts/foreign-python arm

test-windows: export WINEPREFIX := $(CURDIR)/build/wine
test-windows: export WINEDEBUG := -all
# Wine gives files the names that the locale can spell.
test-windows: export LC_ALL := C.UTF-8
# A test that started Wine's server would seem to last for as long as that does.
test-windows: .venv/ready
	$(NEED) x86_64-w64-mingw32-g++-posix:g++-mingw-w64-x86-64-posix wine:wine \
		/usr/lib/wine/wine64:wine64 clang-tidy:clang-tidy $(GOOGLETEST)
	cmake -S . -B build/windows $(WITH_TESTS) -DTRUENEAR_WERROR=ON \
		--toolchain $(TOOLCHAINS)/windows.cmake
	cmake --build build/windows
	clang-tidy --quiet src/base/os/windows/*.cpp -- --target=x86_64-w64-mingw32 -std=c++20 -w \
		-D_WIN32_WINNT=0x0A00 -Iinclude -Isrc -isystem $(MINGW_CXX) \
		-isystem $(MINGW_CXX)/x86_64-w64-mingw32
	mkdir -p $(WINEPREFIX)
	wineserver --persistent=60 >/dev/null 2>&1 || true
	wine winecfg -v win10 >/dev/null 2>&1
	$(CTEST) build/windows
	scripts/foreign-python windows

test-musl: export ZIG_TARGET := x86_64-linux-musl
test-musl: zig
	$(NEED) /lib/ld-musl-x86_64.so.1:musl $(GOOGLETEST)
	cmake -S . -B build/musl $(WITH_TESTS) --toolchain $(TOOLCHAINS)/zig.cmake
	cmake --build build/musl --target conformance_test api_test platform_test
	$(CTEST) build/musl --tests-regex '^(conformance_(cpu|example)|api_test|platform_test)'

# Compiled and linked, and not run.
build-macos: export ZIG_TARGET := aarch64-macos.13.3
build-macos: zig
	cmake -S . -B build/macos -G Ninja --toolchain $(TOOLCHAINS)/zig.cmake
	cmake --build build/macos

zig: .venv/ready
	$(BIN)/pip install --quiet 'ziglang~=0.17.1'

# Into dist/.
wheels: .venv/ready
	$(BIN)/pip install --quiet auditwheel patchelf
	scripts/wheels
