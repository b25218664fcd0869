"""Cross-compiles the front end and its platform layer for Windows. The result is not run."""

import tempfile
import unittest
from pathlib import Path

from harness import HERE, ROOT, run

COMPILER = "x86_64-w64-mingw32-g++-posix"
FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
COMPILE = [COMPILER, *FLAGS, f"-I{ROOT / 'include'}", HERE / "programs" / "windows.cpp"]


class Windows(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        run(ROOT / "scripts" / "need", f"{COMPILER}:g++-mingw-w64-x86-64-posix")

    def test_a_program_links_without_the_library(self):
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / "consumer.exe"
            run(*COMPILE, "-DTRUENEAR_RUNTIME_LOAD", "-o", program)
            headers = run("x86_64-w64-mingw32-objdump", "--private-headers", program).lines
        assert any("LoadLibraryExW" in line for line in headers)
        assert not any("DLL Name" in line and "truenear" in line for line in headers)

    def test_the_linked_mode_calls_the_c_abi(self):
        assembly = run(*COMPILE, "-S", "-o", "-").lines
        assert "\tcall\ttn_gallery_search" in assembly
