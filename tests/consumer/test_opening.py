"""The first use of the library under TRUENEAR_RUNTIME_LOAD, whatever state it is in."""

from harness import BUILD, BUILT, HERE, LIBRARY, Sandbox, dynamic_entries, fake, run, same


class Present(Sandbox):
    def setUp(self):
        super().setUp()
        self.library = self.put(LIBRARY, "app/lib")

    def test_nothing_is_linked_or_opened_before_the_first_use(self):
        assert not any("truenear" in name for name in dynamic_entries(self.program, "NEEDED"))
        same(self.consume().trace, [])

    def test_calls_work_and_errors_keep_their_type(self):
        output = self.consume("available", "version", "search", "bad-input")
        same((output.lines[:3], output.errors), (["available", BUILD["version"], "row 2"], []))
        assert output.lines[3].startswith("InputError: "), output

    def test_the_version_comes_first_and_each_function_is_resolved_once(self):
        same(
            self.consume("version", "version").trace,
            [f"dlopen {self.library}", "dlsym tn_abi_version", "dlsym tn_version"],
        )
        same(self.consume("search", "search").trace, self.consume("search").trace)

    def test_racing_threads_open_it_once(self):
        for _ in range(5):
            output = self.consume("race")
            same((output.lines, output.errors), (["64 answered, 0 refused"], []))
            same(output.opened, [str(self.library)])

    def test_it_can_be_called_while_the_program_exits(self):
        same(self.consume("version-at-exit", "search").lines, ["row 2", BUILD["version"]])

    def test_setting_up_logging_can_be_the_first_use(self):
        output = self.consume("log", "search", TRUENEAR_LOG="debug")
        same((output.lines[0], output.lines[-1], output.errors), ("logging", "row 2", []))
        same(set(output.lines[1:-1]), {f"logged by {BUILD['version']}"})
        same(output.opened, [str(self.library)])

    def test_it_is_too_old_for_a_program_of_the_next_minor_version(self):
        output = run(BUILT / "consumer_future", TRUENEAR_LIBRARY_PATH=self.library.parent)
        same((output.lines, len(output.errors)), (["unavailable"], 1))
        assert f"{self.library} is too old" in output.errors[0], output


class Unusable(Sandbox):
    def check_refusal(self, reason):
        """One attempt and one line on stderr; then every call throws what that line says."""
        good = self.put(LIBRARY, "good").parent
        output = self.consume(
            *["log", "available", "race", "version"],
            *[f"set=TRUENEAR_LIBRARY_PATH={good}", "search", "log", "available"],
            TRUENEAR_LOG="debug",
        )
        same((len(output.errors), len(output.opened)), (1, 1))
        assert reason in output.errors[0], output
        error = output.errors[0].replace("truenear: ", "LibraryError: ", 1)
        same(
            output.lines,
            [error, "unavailable", "0 answered, 64 refused", error, error, error, "unavailable"],
        )
        assert set(output.trace[1:]) <= {"dlsym tn_abi_version"}, output

    def test_absent(self):
        self.require_no_system_library()
        self.check_refusal(f"cannot find {LIBRARY.name}; set TRUENEAR_LIBRARY_PATH")

    def test_absent_while_threads_race_to_the_first_call(self):
        self.require_no_system_library()
        output = self.consume("race")
        same(output.lines, ["0 answered, 64 refused"])
        same((len(output.errors), len(output.opened)), (1, 1))

    def test_of_an_earlier_major_version(self):
        self.check_refusal(f"{self.put(fake('last_major'), 'app/bin')} is too old")

    def test_of_a_later_major_version(self):
        self.check_refusal(f"{self.put(fake('next_major'), 'app/bin')} is too new")

    def test_without_a_version(self):
        self.check_refusal(f"{self.put(fake('unversioned'), 'app/bin')} is not a truenear library")

    def test_junk(self):
        self.check_refusal(f"cannot open {self.put(HERE / 'harness.py', 'app/bin')}")


class Partial(Sandbox):
    def test_a_later_minor_version_serves(self):
        self.put(fake("next_minor"), "app/bin")
        same(self.consume("available").lines, ["available"])

    def test_a_missing_function_fails_that_call_only(self):
        library = self.put(fake(), "app/bin")
        output = self.consume("bad-input", "version", "available", "bad-input")
        error = output.lines[0]
        assert error.startswith(f"LibraryError: {library} lacks the function tn_metric_from_name")
        same((output.lines[1:], output.errors), ([str(library), "available", error], []))
