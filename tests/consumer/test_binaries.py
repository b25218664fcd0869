"""What the shipped files export and need. The files in abi/ pin the C ABI as they compile."""

import re
import unittest

from harness import BUILD, HERE, LIBRARY, PLUGINS, ROOT, dynamic_entries, exported, run, same

PINS = "".join(file.read_text() for file in (HERE / "abi").glob("*.c"))
HEADERS = "".join(file.read_text() for file in (ROOT / "include" / "truenear").rglob("*.h"))
HEADERS = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.DOTALL)
# A list of what is allowed, so that CUDA, HIP, OpenCL, BLAS and OpenMP are out under any name.
RUNTIME = re.compile(
    r"(lib(c|m|dl|rt|pthread|gcc_s|atomic|stdc\+\+|c\+\+|c\+\+abi|unwind|[altu]b?san|truenear)"
    r"|ld-linux[\w-]*)\.so\b"
)


def pinned(macro):
    return set(re.findall(rf"^{macro}\(\s*(\w+)", PINS, flags=re.MULTILINE))


class Binaries(unittest.TestCase):
    def test_the_library_exports_the_pinned_functions_and_nothing_else(self):
        same(exported(LIBRARY), pinned("FUNCTION") - {"tn_plugin_entry"})

    def test_plugins_export_only_their_entry(self):
        assert PLUGINS
        for plugin in PLUGINS:
            same(exported(plugin), {"tn_plugin_entry"})
            assert LIBRARY.name not in dynamic_entries(plugin, "NEEDED")

    def test_the_soname_holds_the_major_version(self):
        (major,) = re.findall(r"#define TN_ABI_MAJOR (\d+)", HEADERS)
        same(dynamic_entries(LIBRARY, "SONAME"), [f"libtruenear.so.{major}"])

    def test_nothing_links_to_a_vendor_library(self):
        vendor = re.compile(r"\b(cu[A-Z]|cuda|cublas|nvrtc|hip|rocblas|cl[A-Z]|cblas_|GOMP_|omp_)")
        for file in filter(None, [LIBRARY, *PLUGINS, BUILD["binding"]]):
            needed = dynamic_entries(file, "NEEDED")
            assert needed, file
            same([name for name in needed if not RUNTIME.match(name)], [])
            undefined = run("nm", "--dynamic", "--undefined-only", file).lines
            same([line for line in undefined if vendor.search(line)], [])


class EverythingIsPinned(unittest.TestCase):
    def test_functions(self):
        same(set(re.findall(r"TN_API [\w *]+\b(tn_\w+)\(", HEADERS)) ^ pinned("FUNCTION"), set())

    def test_constants(self):
        same(set(re.findall(r"\b(TN_\w+) =", HEADERS)) - pinned("VALUE"), set())

    def test_structs_and_their_fields(self):
        flat = re.sub(r"union \{.*?\}", "union", HEADERS, flags=re.DOTALL)
        structs = re.findall(r"typedef struct (\w+) \{(.*?)\}", flat, flags=re.DOTALL)
        same({name for name, _ in structs} ^ pinned("SIZE"), set())
        fields = {
            (name, re.search(r"\(\*\w+\)|\w+(?=\[|$)", field.strip()).group().strip("(*)"))
            for name, body in structs
            for field in body.split(";")[:-1]
        }
        same(fields ^ set(re.findall(r"^FIELD\(\s*(\w+),\s*(\w+)", PINS, re.MULTILINE)), set())
