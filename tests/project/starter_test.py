"""The project that `odeon new` writes."""

import shutil

from outside import BUILD, Outside, attempt, run

# g++ 12 frees the argument twice.
AWAITED_CHOICE = """#include <iostream>
#include <odeon/odeon.hpp>

odeon::task<int> app(odeon::runtime& rt) {
  const std::string a(40, 'a'), b(50, 'b');
  for (const bool first : {true, false})
    std::cout << co_await rt.rpc(0, [](std::string s) { return s.size(); }, first ? a + "x" : b)
              << ' ';
  co_return 0;
}

int main(int argc, char** argv) { return odeon::run(argc, argv, app); }
"""


class starter(Outside):
    def setUp(self):
        super().setUp()
        self.prefix = self.install()
        self.folder = self.new_project(self.prefix)
        self.built = self.folder / "build"

    def configure(self, *options, **variables):
        status, output = attempt(
            "cmake", "-S", self.folder, "-B", self.built, f"-DCMAKE_PREFIX_PATH={self.prefix}",
            "-DCMAKE_BUILD_TYPE=None", *options, **{"CXX": ""} | variables)
        return status, " ".join(output.split())

    def run_counter(self):
        run("cmake", "--build", self.built, "--target", "counter")
        return run(self.prefix / "bin/odeon", "run", "-n", 1, self.built / "counter")

    def test_it_passes_its_tests_and_its_compiler_frees_an_argument_once(self):
        self.assertIn("0 tests failed out of 2", self.run_starter(self.prefix, self.folder))
        [header] = self.built.glob("CMakeFiles/counter.dir/cmake_pch.hxx.?ch")
        made = header.stat().st_mtime_ns
        (self.folder / "main.cpp").write_text(AWAITED_CHOICE)
        self.assertEqual(self.run_counter(), "41 50 ")
        self.assertEqual(header.stat().st_mtime_ns, made)

    def test_with_no_sound_compiler_it_says_what_to_install(self):
        tools = self.scratch / "tools"
        tools.mkdir()
        for name, tool in {"c++": "g++-12", "as": "as", "ld": "ld", "cmake": "cmake",
                           "make": "make"}.items():
            (tools / name).symlink_to(shutil.which(tool))
        status, output = self.configure(PATH=str(tools))
        self.assertNotEqual(status, 0)
        self.assertIn("apt install clang-19", output)

        (tools / "clang++-19").symlink_to(shutil.which("clang++-19"))
        status, output = self.configure(PATH=str(tools))
        self.assertEqual(status, 0, output)
        self.assertIn("identification is Clang 19", output)
        self.assertNotIn("Warning", self.configure()[1])

    def test_a_compiler_that_the_user_names_is_used(self):
        for options, variables in [([], {"CXX": "g++-12"}), (["-DCMAKE_CXX_COMPILER=g++-12"], {})]:
            status, output = self.configure("--fresh", *options, **variables)
            self.assertEqual(status, 0, output)
            self.assertIn("identification is GNU 12", output)
            self.assertIn("g++-12 fails compiler_probe.cpp", output)
        self.assertEqual(self.run_counter(), "1 ranks were counted\n")

    def test_it_replaces_nothing(self):
        mine = self.scratch / "mine"
        mine.mkdir()
        (mine / "main.cpp").write_text("mine")
        for target, cause in [("", "is not empty"), ("main.cpp", "cannot make")]:
            status, output = attempt(BUILD / "bin/odeon", "new", mine / target)
            self.assertEqual(status, 1)
            self.assertIn(cause, output)
        self.assertEqual([path.read_text() for path in mine.iterdir()], ["mine"])
