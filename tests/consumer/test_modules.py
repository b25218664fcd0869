"""Several users of the front end in one process."""

import re

from harness import BUILD, BUILT, LIBRARY, ROOT, Sandbox, fake, run, same

MODULE = BUILT / "libconsumer_module.so"
LINKED_MODULE = BUILT / "libconsumer_linked_module.so"
# Mangled names from the front end's namespace that lie outside both modes' namespaces.
MODELESS = re.compile(r"8truenear(?!12runtime_load|6linked|\d+(\w*Error|Cancelled))")


class Modules(Sandbox):
    def module(self, folder):
        return f"use={self.put(MODULE, folder, 'module.so')}"

    def test_each_has_its_own_library(self):
        copies = [str(self.put(fake(), folder)) for folder in ["app/bin", "a", "b"]]
        a, b = self.module("a"), self.module("b")
        output = self.consume("version", a, "version", b, "version", a, "version")
        same(output.lines, [*copies, copies[1]])

    def test_a_failure_stays_in_its_module(self):
        self.put(fake("next_major"), "app/bin")
        self.put(fake("last_major"), "a")
        self.put(LIBRARY, "b")
        output = self.consume("search", self.module("a"), "search", self.module("b"), "search")
        assert re.match("LibraryError: .* too new", output.lines[0]), output
        assert re.match("LibraryError: .* too old", output.lines[1]), output
        same((output.lines[2:], len(output.errors)), (["row 2"], 2))

    def test_the_two_modes_do_not_mix(self):
        own = [str(self.put(fake(), folder)) for folder in ["app/bin", "a"]]
        output = self.consume(
            *["version", f"use={LINKED_MODULE}", "available", "version", "search", "bad-input"],
            *[self.module("a"), "version"],
        )
        same(output.lines[:4], [own[0], "available", BUILD["version"], "row 2"])
        assert output.lines[4].startswith("InputError: "), output
        same(output.lines[5:], [own[1]])

    def test_every_header_uses_its_modes_namespace(self):
        for module in [MODULE, LINKED_MODULE]:
            same([line for line in run("nm", module).lines if MODELESS.search(line)], [])

    def test_no_other_module_can_replace_a_part_of_the_front_end(self):
        symbols = run("readelf", "--dyn-syms", "--wide", "--demangle", MODULE).lines
        (users,) = (line for line in symbols if "users_function" in line)
        # GCC gives enums no visibility, and a template over one alone cannot reach the loader.
        headers = "".join(file.read_text() for file in (ROOT / "include").rglob("*.hpp"))
        enums = "|".join(re.findall(r"enum class (\w+)", headers))
        ours = [line for line in symbols if re.search(rf"runtime_load::(?!({enums})\b)", line)]
        same([line for line in ours if " DEFAULT " in line and line != users], [])
        same([line for line in ours if "runtime_load::loader::" in line], [])
