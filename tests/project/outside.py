"""Builds and runs users' projects, in a folder outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD_FOLDER"])
COMPILER = os.environ["CXX"]
FIRST = ROOT / "apps/examples/first/first.cpp"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def attempt(*words, cwd=None, **variables):
    """Gives the status, and both outputs together."""
    done = subprocess.run([str(word) for word in words], cwd=cwd, env=os.environ | variables,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=3000)
    return done.returncode, done.stdout


def run(*words, **options):
    status, output = attempt(*words, **options)
    if status != 0:
        raise AssertionError(f"status {status} from {shlex.join(map(str, words))}\n{output}")
    return output


def build(source, folder, *options, compiler=COMPILER):
    """With the compiler "", the project chooses one."""
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options, CXX=compiler)
    return run("cmake", "--build", folder, "--parallel", "2")


class Outside(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(prefix="odeon-project-"))
        self.addCleanup(shutil.rmtree, self.scratch)

    def install(self, built=BUILD, name="moved prefix"):
        """Installs, and then moves the installation."""
        run("cmake", "--install", built, "--prefix", self.scratch / "prefix")
        return (self.scratch / "prefix").rename(self.scratch / name)

    def project(self, body, *sources):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (folder / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\n{body}\n")
        for source in sources:
            shutil.copy(source, folder)
        return folder

    def run_first(self, prefix, compiler=COMPILER):
        folder = self.project("""find_package(odeon 0.1 REQUIRED)
            add_executable(first first.cpp)
            target_link_libraries(first PRIVATE odeon::odeon)""", FIRST)
        build(folder, folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}", compiler=compiler)
        run(prefix / "bin/odeon", "run", "-n", 2, folder / "build/first")

    def new_project(self, prefix):
        folder = self.scratch / "my project"
        run(prefix / "bin/odeon", "new", folder)
        return folder

    def run_starter(self, prefix, folder, compiler=""):
        """Builds and runs a project from `odeon new`. Gives what ctest prints."""
        build(folder, folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_BUILD_TYPE=None",
              compiler=compiler)
        self.assertEqual(run(prefix / "bin/odeon", "run", "-n", 3, folder / "build/counter"),
                         "3 ranks were counted\n")
        return run("ctest", "--test-dir", folder / "build", "--output-on-failure")
