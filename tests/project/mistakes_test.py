"""Each mistake in mistakes.txt gets one error, which says what to do and names its line."""

import re
from pathlib import Path

from outside import COMPILER, Outside, attempt, run

MARK = "// error: "


class mistakes(Outside):
    compiler = COMPILER

    def test_each_gets_one_message(self):
        header = self.scratch / "all.hpp"
        header.write_text("#include <odeon/odeon.hpp>\n")
        compile = [self.compiler, "-std=c++20", f"-I{self.install() / 'include'}", "-w"]
        run(*compile, header, "-o", f"{header}.gch")

        lines = Path(__file__).with_name("mistakes.txt").read_text().splitlines()
        source = self.scratch / "user.cpp"

        def compile_only(kept):
            source.write_text("\n".join(line if MARK not in line or number == kept else ""
                                        for number, line in enumerate(lines, 1)))
            return attempt(*compile, "-fsyntax-only", "-include", header, source, LC_ALL="C")[1]

        self.assertEqual(compile_only(None), "")
        for number, line in enumerate(lines, 1):
            if MARK in line:
                with self.subTest(line):
                    output = compile_only(number)
                    errors = re.findall(r":\d+:\d+: error: .*", output)
                    self.assertEqual(len(errors), 1, errors)
                    self.assertIn(line.split(MARK)[1], errors[0])
                    self.assertIn(f"user.cpp:{number}:", output)
