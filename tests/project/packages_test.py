"""The ways to get Odeon that need a build of their own."""

import shutil

import mistakes_test
from outside import BUILD, FIRST, ROOT, Outside, attempt, build, run

COMPILERS = ["g++-12", "clang++-19"]


class both_compilers(mistakes_test.mistakes):
    compiler = COMPILERS[1]

    def test_an_installation(self):
        prefix = self.install()
        for compiler in COMPILERS:
            self.run_first(prefix, compiler)

    def test_the_deb(self):
        run("cpack", "-B", self.scratch, cwd=BUILD)
        run("dpkg-deb", "--extract", *self.scratch.glob("*.deb"), self.scratch / "root")
        for compiler in COMPILERS:
            self.run_first(self.scratch / "root/usr", compiler)


class fetched(Outside):
    def repository(self):
        """The checkout as it is now, committed or not."""
        folder = self.scratch / "odeon.git"
        shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns("build", ".git"))
        git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        run(*git, "init", "--initial-branch=main")
        run(*git, "add", ".")
        run(*git, "commit", "--message=Odeon")
        return folder.as_uri()

    def test_it_brings_no_tests_and_no_warnings(self):
        folder = self.project(f"""set(CMAKE_CXX_VISIBILITY_PRESET hidden)
            add_compile_options(-Wshadow -Werror)
            find_package(PkgConfig REQUIRED)
            pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.4)
            include(FetchContent)
            FetchContent_Declare(odeon SYSTEM GIT_REPOSITORY {self.repository()} GIT_TAG main)
            FetchContent_MakeAvailable(odeon)
            add_executable(first first.cpp)
            target_link_libraries(first PRIVATE odeon::odeon)
            enable_testing()
            add_test(NAME first COMMAND odeon::command run -n 2 $<TARGET_FILE:first>)""", FIRST)
        for compiler in COMPILERS:
            built = folder / compiler
            build(folder, built, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", compiler=compiler)
            self.assertIn("0 tests failed out of 1", run("ctest", "--test-dir", built))
            self.assertIn("liblua5.4-c++", run("ldd", *built.rglob("libodeon_scenario.so")))
            commands = (built / "compile_commands.json").read_text()
            for ours in ["-Wall", "-Wconversion", "/tests/", "/examples/"]:
                self.assertNotIn(ours, commands)


class switched_off(Outside):
    def check(self, *switches):
        built = self.scratch / "build"
        build(ROOT, built, "-DODEON_STRICT=ON", "-DCMAKE_BUILD_TYPE=None",
              *(f"-DODEON_{switch}=OFF" for switch in switches))
        prefix = self.install(built)
        return prefix, self.run_starter(prefix, self.new_project(prefix))

    def assert_refused(self, cause, *words, **variables):
        status, output = attempt(*words, **variables)
        self.assertNotEqual(status, 0)
        self.assertIn(cause, output)

    def test_hdf5_and_pmix(self):
        prefix, tested = self.check("WITH_HDF5", "WITH_PMIX")
        self.assertIn("0 tests failed out of 2", tested)
        self.assertNotRegex(run("ldd", *prefix.glob("bin/*")), "libhdf5|libpmix")
        odeon = prefix / "bin/odeon"
        self.assert_refused("built without it", odeon, "recover", "a.h5")
        self.assert_refused("HDF5=OFF", odeon, "selftest", "--dir", self.scratch)
        self.assert_refused("HDF5=OFF", odeon, "scenario", ROOT / "tests/scenarios/file_lossy.lua")
        self.assert_refused("PMIX=OFF", prefix / "bin/odeon-first", PMIX_NAMESPACE="job")

    def test_lua_and_the_examples(self):
        prefix, tested = self.check("WITH_LUA", "BUILD_EXAMPLES")
        self.assertIn("0 tests failed out of 1", tested)
        self.assertNotRegex(run("ldd", *prefix.glob("bin/*")), "liblua")
        self.assertFalse((prefix / "bin/odeon-kmer").exists())
        self.assert_refused("built without it", prefix / "bin/odeon", "scenario", "a.lua")


class without_caf(Outside):
    ABSENT = "-DCMAKE_DISABLE_FIND_PACKAGE_CAF=ON"

    def test_the_error_names_the_package_and_the_switch(self):
        status, output = attempt("cmake", "-S", ROOT, "-B", self.scratch, self.ABSENT)
        self.assertNotEqual(status, 0)
        self.assertIn("libcaf-dev; -DODEON_WITH_CAF=OFF", output)

    def test_fabric_and_qos_stand_alone(self):
        # A CAF that is installed here must not be what makes it work.
        trap = self.scratch / "trap/caf"
        trap.mkdir(parents=True)
        (trap / "config.hpp").write_text("#error CAF was included\n")
        options = [self.ABSENT, f"-DCMAKE_CXX_FLAGS=-I{trap.parent}"]
        build(ROOT, self.scratch / "build", "-DODEON_WITH_CAF=OFF", "-DODEON_STRICT=ON", *options)
        prefix = self.install(self.scratch / "build")
        folder = self.project("""find_package(odeon 0.1 REQUIRED COMPONENTS qos)
            add_executable(pipe main.cpp)
            target_link_libraries(pipe PRIVATE odeon::qos)""",
                              ROOT / "apps/examples/channel_pipe/main.cpp")
        build(folder, folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}", *options)
        self.assertIn("10000 messages were acknowledged", run(folder / "build/pipe"))
        self.assertNotIn("libcaf", run("ldd", folder / "build/pipe"))
