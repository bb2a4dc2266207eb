"""The manual agrees with the product."""

import re
import xml.etree.ElementTree as xml

from outside import BUILD, FENCE, PAGES, ROOT, Outside, run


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
