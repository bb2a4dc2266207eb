"""The manual agrees with the product."""

import re
import xml.etree.ElementTree as xml

from outside import BUILD, ROOT, Outside, build, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
MPI_ON_LOOPBACK = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo", "PMIX_MCA_ptl_tcp_if_include": "lo"}


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class manual(Outside):
    def test_every_link_leads_somewhere(self):
        self.check_links(PAGES)

    def test_so_does_every_link_of_an_installation(self):
        pages = list(self.install().rglob("*.md"))
        self.assertGreaterEqual(len(pages), len(PAGES))
        self.check_links(pages)

    def check_links(self, pages):
        for page in pages:
            prose = re.sub(r"`.*?`", "", FENCE.sub("", page.read_text()))
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_every_setting_is_there(self):
        flags = re.findall(r"(?m)^ +--([a-z-]+)", run(BUILD / "bin/odeon", "info", "--help"))
        rows = re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / "docs/settings.md").read_text())
        self.assertEqual(sorted(rows), sorted(flag.replace("-", "_") for flag in flags))

    def test_every_public_name_is_there(self):
        settings = self.scratch / "Doxyfile"
        settings.write_text(f"""@INCLUDE = docs/Doxyfile
            OUTPUT_DIRECTORY = {self.scratch}
            GENERATE_TAGFILE = {self.scratch}/names.xml""")
        run("doxygen", settings, cwd=ROOT)
        self.assertIn("allreduce", (self.scratch / "html/classodeon_1_1team.html").read_text())
        self.assertIn("open_channel",
                      (self.scratch / "html/classodeon_1_1runtime.html").read_text())

        declared = set()
        for space in xml.parse(self.scratch / "names.xml").findall("compound[@kind='namespace']"):
            name = space.findtext("name")
            if name.startswith("odeon") and "detail" not in name:
                declared |= {each.text for each in space.findall("class")}
                declared |= {f"{name}::{each.findtext('name')}" for each in space.findall("member")
                             if each.get("kind") != "enumvalue"}
        listed, space = set(), None
        for line in (ROOT / "docs/api.md").read_text().splitlines():
            if line.startswith("## "):
                space = line[3:]
            elif line.startswith("| ["):
                listed |= {f"{space}::{name}" for name in re.findall(r"`(\w+)`", line)}
        self.assertEqual(listed, {name.split("<")[0] for name in declared})


class samples(Outside):
    """A C++ sample is complete if it has a main, and a script if it starts a cluster. A console
    block after a program gives the commands that run it, and what they print."""

    def build_programs(self, sources):
        """Builds each name's text against an installation. Gives what runs a command there."""
        prefix = self.install(name="installed")
        lines = ["find_package(odeon 0.1 REQUIRED)", "find_package(OpenMP REQUIRED)",
                 "set(MPI_CXX_SKIP_MPICXX ON)", "find_package(MPI REQUIRED)"]
        needs = {"<odeon/io.hpp>": "odeon::io", "<odeon/odeon.hpp>": "odeon::odeon",
                 "<mpi.h>": "MPI::MPI_CXX", "#pragma omp": "OpenMP::OpenMP_CXX"}
        for name, text in sources.items():
            libraries = " ".join(target for sign, target in needs.items() if sign in text)
            lines += [f"add_executable({name} {name}.cpp)",
                      f"target_link_libraries({name} {libraries})"]
        folder = self.project("\n".join(lines))
        for name, text in sources.items():
            (folder / f"{name}.cpp").write_text(text)
        build(folder, folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}",
              "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
        return lambda command: run("timeout", 120, "sh", "-c", command, cwd=folder / "build",
                                   PATH=f"{prefix}/bin:/usr/bin", **MPI_ON_LOOPBACK)

    def test_the_pages_programs(self):
        sources, sessions = {}, []
        for page in PAGES:
            blocks = FENCE.findall(page.read_text())
            for (language, text), after in zip(blocks, blocks[1:] + [("", "")]):
                if language == "cpp" and "int main(" in text:
                    self.assertEqual(after[0], "console", f"{page.name} does not run a program")
                    sources[re.search(r"\./([\w-]+)", after[1])[1]] = text
                    sessions += re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", after[1])
        self.assertGreaterEqual(len(sessions), 4)
        shell = self.build_programs(sources)
        for command, printed in sessions:
            with self.subTest(command):
                self.assertEqual(shell(command), printed)

    def test_the_larger_programs(self):
        shell = self.build_programs(
            {path.stem: path.read_text() for path in ROOT.glob("docs/samples/*.cpp")})
        for transport in ["shm", "ofi:tcp"]:
            with self.subTest(transport):
                self.assertEqual(shell(f"odeon run -n 3 --transport {transport} ./bfs"),
                                 "15324 vertices in 24 levels, 0 wrong\n")
                self.assertEqual(shell(f"ODEON_TRANSPORT={transport} mpirun -n 3 ./mpi_output"),
                                 "0 wrong cells\n")
        self.assertEqual(shell("""mkfifo address
            odeon run -n 2 ./pool >address 2>log &
            ./pool "$(head -n 1 address)"
            kill $! && wait $!"""), "6 bad jobs failed, and 6 later ones were answered\n")

    def test_scripts_pass(self):
        # The tutorial's is meant to fail, and runner.tutorial runs it.
        scripts = [text for page in PAGES if page.name != "scenario-tutorial.md"
                   for language, text in FENCE.findall(page.read_text())
                   if language == "lua" and text.startswith("cluster")]
        self.assertTrue(scripts)
        for text in scripts:
            (self.scratch / "sample.lua").write_text(text)
            run(BUILD / "bin/odeon", "scenario", self.scratch / "sample.lua", "--seeds", 5)
