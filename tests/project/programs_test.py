"""Every program that is installed."""

import re

from outside import ROOT, Outside, attempt, run


class programs(Outside):
    def test_each_has_help_and_a_version(self):
        version = re.search(r'ODEON_VERSION "(.*)"',
                            (ROOT / "fabric/include/odeon/version.hpp").read_text())[1]
        prefix = self.install()
        found = [*prefix.glob("bin/*"), *prefix.glob("libexec/odeon/*")]
        self.assertGreater(len(found), 20)
        for program in found:
            with self.subTest(program.name):
                self.assertEqual(run(program, "--version"), f"{program.name} {version}\n")
                self.assertIn("Usage: odeon", run(program, "--help"))

    def test_an_unknown_flag_has_the_status_2(self):
        for program in self.install().glob("bin/*"):
            with self.subTest(program.name):
                status, output = attempt(program, "--nonsense")
                self.assertEqual(status, 2)
                self.assertIn("--help", output)
