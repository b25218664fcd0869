"""Outside projects, built against a tree that was installed and then moved."""

import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, HERE, LIBRARY, PLUGINS, ROOT, dynamic_entries, run, same

SANITIZE = [f"-fsanitize={BUILD['sanitize']}"] if BUILD["sanitize"] else []


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp()).resolve()
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        run(BUILD["cmake"], "--install", BUILD["root"], "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")
        cls.lib = cls.prefix / BUILD["lib_dir"]
        cls.consumers = cls.build(HERE / "project", f"-DCMAKE_CXX_COMPILER={BUILD['cxx']}")

    @classmethod
    def build(cls, source, *options):
        folder = cls.folder / source.name
        run(
            *[BUILD["cmake"], "-S", source, "-B", folder, "-G", BUILD["generator"], *options],
            f"-DCMAKE_MAKE_PROGRAM={BUILD['make_program']}",
            f"-DCMAKE_PREFIX_PATH={cls.prefix}",
            CFLAGS=" ".join(SANITIZE),
            CXXFLAGS=" ".join(SANITIZE),
        )
        run(BUILD["cmake"], "--build", folder)
        return folder

    def compile_with_pkg_config(self, package, *command):
        run(ROOT / "scripts" / "need", "pkg-config:pkg-config")
        (flags,) = run(
            "pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=self.lib / "pkgconfig"
        ).lines
        run(*command, *SANITIZE, *shlex.split(flags), "-o", self.folder / package)
        return self.folder / package

    def test_the_layout(self):
        same(
            {file.name for file in self.lib.glob("*.so*")},
            {"libtruenear.so", LIBRARY.name, *(plugin.name for plugin in PLUGINS)},
        )
        same(
            {file.name for file in self.prefix.iterdir()},
            {"include", self.lib.relative_to(self.prefix).parts[0]},
        )

    def test_no_package_file_names_the_source_or_the_build(self):
        files = [*self.lib.rglob("*.cmake"), *self.lib.rglob("*.pc")]
        assert files
        for file in files:
            for path in [ROOT, BUILD["root"], self.folder]:
                assert f"{path}/" not in file.read_text(), file

    def test_find_package_linked(self):
        program = self.consumers / "with_truenear"
        assert LIBRARY.name in dynamic_entries(program, "NEEDED")
        same(run(program, "available", "search").lines, ["available", "row 2"])

    def test_find_package_static(self):
        program = self.consumers / "with_static"
        assert LIBRARY.name not in dynamic_entries(program, "NEEDED")
        same(run(program, "available", "search").lines, ["available", "row 2"])

    def test_pkg_config_static(self):
        source = ROOT / "examples" / "c" / "search.c"
        program = self.compile_with_pkg_config("truenear-static", BUILD["cc"], source)
        assert LIBRARY.name not in dynamic_entries(program, "NEEDED")
        assert run(program).lines

    def test_a_static_program_finds_the_plugins_beside_it(self):
        folder = self.folder / "beside"
        folder.mkdir()
        program = shutil.copy(self.consumers / "with_static", folder)
        shutil.copy(BUILD["example_plugin"], folder)
        same(run(program, "search=example").lines, ["row 2"])

    def test_find_package_runtime_load(self):
        program = self.consumers / "with_runtime_load"
        assert LIBRARY.name not in dynamic_entries(program, "NEEDED")
        same(run(program, "search", TRUENEAR_LIBRARY_PATH=self.lib).lines, ["row 2"])

    def test_pkg_config_linked(self):
        source = ROOT / "examples" / "c" / "search.c"
        program = self.compile_with_pkg_config("truenear", BUILD["cc"], source)
        assert run(program, LD_LIBRARY_PATH=self.lib).lines

    def test_pkg_config_runtime_load(self):
        source = ROOT / "examples" / "cpp" / "search.cpp"
        command = [BUILD["cxx"], "-std=c++20", source]
        program = self.compile_with_pkg_config("truenear-runtime-load", *command)
        assert LIBRARY.name not in dynamic_entries(program, "NEEDED")
        assert run(program, TRUENEAR_LIBRARY_PATH=self.lib).lines

    def test_a_third_party_plugin_serves_a_search(self):
        source = Path(shutil.copytree(ROOT / "examples" / "plugin", self.folder / "src" / "plugin"))
        folder = self.build(source, f"-DCMAKE_C_COMPILER={BUILD['cc']}")
        program = self.consumers / "with_truenear"
        same(run(program, "search=example", TRUENEAR_PLUGIN_PATH=folder).lines, ["row 2"])
