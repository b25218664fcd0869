"""Where a program built with TRUENEAR_RUNTIME_LOAD looks for the library, and where it does not."""

import os
import pwd

from harness import BUILD, BUILT, LIBRARY, Sandbox, fake, run, same


class SearchOrder(Sandbox):
    def test_each_place_is_used_once_those_before_it_are_empty(self):
        places = ["named", "also named", "app/bin", "app/lib", "system"]
        for copy in [self.put(fake(), place) for place in places]:
            output = self.consume(
                "version",
                TRUENEAR_LIBRARY_PATH=f"{self.folder}/named:{self.folder}/also named",
                LD_LIBRARY_PATH=self.folder / "system",
            )
            same((output.lines, output.errors), ([str(copy)], []))
            copy.unlink()

    def test_the_name_without_a_version_comes_second(self):
        plain = self.put(fake(), "app/bin", "libtruenear.so")
        same(self.consume("version").lines, [str(plain)])
        versioned = self.put(fake(), "app/bin")
        same(self.consume("version").lines, [str(versioned)])

    def test_a_broken_library_is_not_passed_over(self):
        self.put(LIBRARY, "app/bin")
        broken = self.put(fake("last_major"), "named")
        output = self.consume("available", TRUENEAR_LIBRARY_PATH=broken.parent)
        same((output.lines, output.opened), (["unavailable"], [str(broken)]))


class WorkingDirectory(Sandbox):
    def setUp(self):
        super().setUp()
        for place in ["work", "work/lib", "work/glibc-hwcaps/x86-64-v2", "lib"]:
            self.put(fake(), place)

    def test_no_variable_leads_to_it(self):
        self.require_no_system_library()
        for variable in ["TRUENEAR_LIBRARY_PATH", "LD_LIBRARY_PATH"]:
            for value in ["", ".", ":", "lib", "../work", "/nowhere:", ":/nowhere"]:
                with self.subTest(variable=variable, value=value):
                    output = self.consume("available", cwd="work", **{variable: value})
                    same(output.lines, ["unavailable"])

    def test_absolute_entries_still_serve_beside_relative_ones(self):
        wanted = self.put(fake(), "elsewhere")
        for variable in ["TRUENEAR_LIBRARY_PATH", "LD_LIBRARY_PATH"]:
            output = self.consume("version", cwd="work", **{variable: f":.:{wanted.parent}"})
            same(output.lines, [str(wanted)])

    def test_the_error_says_that_a_relative_folder_was_ignored(self):
        self.require_no_system_library()
        (error,) = self.consume("version", cwd="work", TRUENEAR_LIBRARY_PATH="lib").lines
        assert "lib (ignored: not an absolute path)" in error, error

    def test_a_program_started_by_a_relative_path_keeps_its_folder(self):
        wanted = self.put(fake(), "app/bin")
        output = run("./consumer", f"cd={self.folder}/work", "version", cwd=self.program.parent)
        same(output.lines, [str(wanted)])

    def test_a_module_opened_by_a_relative_path_keeps_its_folder(self):
        self.put(BUILT / "libconsumer_module.so", "module", "module.so")
        wanted = self.put(fake(), "module")
        output = self.consume("use=./module.so", "cd=../work", "version", cwd="module")
        same(output.lines, [str(wanted)])


class SetUid(Sandbox):
    """The program becomes `nobody`, so that the test never makes a file that grants root."""

    def setUp(self):
        if os.geteuid() != 0:
            self.skipTest("only root can give a set-uid program to another user")
        if BUILD["sanitize"]:
            self.skipTest("the sanitizers cannot read /proc/self in a set-uid program")
        super().setUp()
        self.require_no_system_library()
        self.named = self.put(fake(), "named")
        for folder in [self.folder, *self.folder.rglob("*")]:
            folder.chmod(0o755)
        self.nobody = pwd.getpwnam("nobody").pw_uid
        os.chown(self.program, self.nobody, -1)
        self.program.chmod(0o4755)
        if self.consume("privileged").lines != ["privileged"]:
            self.skipTest("set-uid has no effect here (nosuid or no_new_privs)")

    def test_the_variables_are_ignored(self):
        folder = self.named.parent
        variables = {"TRUENEAR_LIBRARY_PATH": folder, "LD_LIBRARY_PATH": folder}
        same(self.consume("available", **variables).lines, ["unavailable"])
        own = self.put(fake(), "app/bin")
        same(self.consume("version", **variables).lines, [str(own)])
        self.program.chmod(0o755)
        same(self.consume("version", **variables).lines, [str(self.named)])

    def test_a_folder_that_others_can_change_is_ignored(self):
        self.put(fake(), "app/bin")
        for folder in [self.program.parent, self.program.parent.parent]:
            same(self.consume("available").lines, ["available"])
            folder.chmod(0o777)
            same(self.consume("available").lines, ["unavailable"])
            folder.chmod(0o755)
            os.chown(folder, self.nobody - 1, -1)
            same(self.consume("available").lines, ["unavailable"])
            os.chown(folder, 0, -1)
