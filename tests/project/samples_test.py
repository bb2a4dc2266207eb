"""The programs of today's manual, and those of the released one, print what their pages say."""

import re
import shutil

from outside import BUILD, COMPILER, FENCE, PAGES, ROOT, Outside, build, run

RELEASED = ROOT / "tests/release/programs"
MPI_ON_LOOPBACK = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo", "PMIX_MCA_ptl_tcp_if_include": "lo"}
# The library that a program needs, by a sign in its text.
NEEDS = {"odeon/fabric.hpp": "odeon::fabric", "odeon/qos.hpp": "odeon::qos",
         "<odeon/odeon.hpp>": "odeon::odeon", "<odeon/io.hpp>": "odeon::io",
         "<odeon/scenario.hpp>": "odeon::scenario", "<mpi.h>": "MPI::MPI_CXX",
         "#pragma omp": "OpenMP::OpenMP_CXX"}
# Examples that the build has compiled already.
BUILT = {"bank/bank.cpp": "tests/bin/bank", "channel_pipe/main.cpp": "bin/odeon-channel-pipe",
         "fabric_pipe/main.cpp": "bin/odeon-fabric-pipe"}


def sources_in(folder):
    return {path.stem: path.read_text() for path in folder.glob("*.cpp")}


def commands_in(session):
    """Each command, with what it prints."""
    return re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", session)


class samples(Outside):
    """A C++ sample is complete if it has a main, and a script if it starts a cluster. A console
    block after a program gives the commands that run it, and what they print."""

    def todays_manual(self):
        sources = sources_in(ROOT / "docs/samples")
        commands = []
        for page in PAGES:
            blocks = FENCE.findall(page.read_text())
            for (language, text), after in zip(blocks, blocks[1:] + [("", "")]):
                if language == "cpp" and "int main(" in text:
                    self.assertEqual(after[0], "console", f"{page.name} does not run a program")
                    sources[re.search(r"\./([\w-]+)", after[1])[1]] = text
                    commands += commands_in(after[1])
        self.assertGreaterEqual(len(commands), 4)
        larger = (ROOT / "tests/project/larger_samples.txt").read_text()
        return sources, commands + commands_in(larger)

    def build_programs(self, prefix, sources):
        """Builds each different text once, against an installation. Gives each text's program."""
        programs = {(ROOT / "apps/examples" / source).read_text(): BUILD / program
                    for source, program in BUILT.items()}
        folder = self.project("""find_package(odeon 0.1 REQUIRED)
            find_package(OpenMP REQUIRED)
            set(MPI_CXX_SKIP_MPICXX ON)
            find_package(MPI REQUIRED)
            file(CONFIGURE OUTPUT empty.cpp CONTENT "")
            add_library(precompiled OBJECT empty.cpp)
            target_link_libraries(precompiled odeon::odeon)
            target_precompile_headers(precompiled PRIVATE <odeon/odeon.hpp>)""")
        with open(folder / "CMakeLists.txt", "a") as lists:
            for name, text in sources:
                if text in programs:
                    continue
                target = f"{name}_{len(programs)}"
                programs[text] = folder / "build" / target
                (folder / f"{target}.cpp").write_text(text)
                libraries = [library for sign, library in NEEDS.items() if sign in text]
                print(f"add_executable({target} {target}.cpp)", file=lists)
                print(f"target_link_libraries({target} {' '.join(libraries)})", file=lists)
                if "odeon::odeon" in libraries and "OpenMP::OpenMP_CXX" not in libraries:
                    print(f"target_precompile_headers({target} REUSE_FROM precompiled)", file=lists)
        build(folder, folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}",
              "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
        return programs

    def test_the_programs(self):
        manuals = {"released": (sources_in(RELEASED),
                                commands_in((RELEASED / "sessions.txt").read_text())),
                   "today": self.todays_manual()}
        prefix = self.install(name="installed")
        programs = self.build_programs(
            prefix, [each for sources, _ in manuals.values() for each in sources.items()])
        shutil.copytree(RELEASED, self.scratch / "released")
        (self.scratch / "today").mkdir()
        for version, (sources, commands) in manuals.items():
            folder = self.scratch / version
            for name, text in sources.items():
                (folder / name).symlink_to(programs[text])
                self.assertTrue(any(f"./{name}" in command for command, _ in commands), name)
            for command, printed in commands:
                with self.subTest(command, manual=version):
                    self.assertEqual(run("timeout", 120, "sh", "-c", command, cwd=folder,
                                         PATH=f"{prefix}/bin:/usr/bin", **MPI_ON_LOOPBACK), printed)

    def test_the_released_starter(self):
        folder = shutil.copytree(RELEASED / "starter", self.scratch / "starter")
        self.assertIn("0 tests failed out of 2", self.run_starter(self.install(), folder, COMPILER))

    def test_scripts_pass(self):
        # The tutorial's is meant to fail, and runner.tutorial runs it.
        scripts = [text for page in PAGES if page.name != "scenario-tutorial.md"
                   for language, text in FENCE.findall(page.read_text())
                   if language == "lua" and text.startswith("cluster")]
        self.assertTrue(scripts)
        for text in scripts:
            (self.scratch / "sample.lua").write_text(text)
            run(BUILD / "bin/odeon", "scenario", self.scratch / "sample.lua", "--seeds", 5)
