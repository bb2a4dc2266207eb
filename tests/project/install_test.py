"""What `cmake --install` and CPack make of this build."""

import os
import re
import shlex

from outside import BUILD, FIRST, ROOT, Outside, attempt, build, run

LAYERS = ["fabric", "qos", "personas", "actors", "runtime", "io", "scenario"]


class install(Outside):
    def test_nothing_names_the_checkout(self):
        prefix = self.install()
        texts = [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]
        self.assertGreater(len(texts), len(LAYERS))
        for path in texts:
            self.assertNotIn(f"{ROOT}/", path.read_text(), path)
        for path in [*prefix.glob("bin/*"), *prefix.rglob("*.so")]:
            self.assertNotIn(f"{ROOT}/", run("readelf", "--dynamic", path), path)

    def test_each_layer_has_a_versioned_library_and_a_target(self):
        prefix = self.install()
        for layer in LAYERS:
            self.assertRegex(run("readelf", "--dynamic", prefix / f"lib/libodeon_{layer}.so"),
                             rf"soname: \[libodeon_{layer}\.so\.\d+\.\d+\]")
        folder = self.project(f"find_package(odeon 0.1 REQUIRED COMPONENTS {' '.join(LAYERS)})")
        build(folder, folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")

    def test_a_link_to_its_libraries_does_not_hide_the_prefix(self):
        (self.scratch / "lib").symlink_to(self.install() / "lib")
        folder = self.project("""find_package(odeon 0.1 REQUIRED)
            add_executable(first EXCLUDE_FROM_ALL first.cpp)
            target_link_libraries(first PRIVATE odeon::odeon)""", FIRST)
        build(folder, folder / "build", f"-DCMAKE_PREFIX_PATH={self.scratch}")

    def test_only_upper_layers_need_caf(self):
        options = [f"-DCMAKE_PREFIX_PATH={self.install()}", "-DCMAKE_DISABLE_FIND_PACKAGE_CAF=ON"]
        folder = self.project("find_package(odeon REQUIRED COMPONENTS qos OPTIONAL_COMPONENTS io)")
        build(folder, folder / "build", *options)
        for wanted in ["", "COMPONENTS io"]:
            folder = self.project(f"find_package(odeon REQUIRED {wanted})")
            status, output = attempt("cmake", "-S", folder, "-B", folder / "build", *options)
            self.assertNotEqual(status, 0)
            self.assertIn("libcaf-dev", output)

    def test_ranks_refuse_another_build_of_a_library(self):
        library = BUILD / "lib/libodeon_qos.so"
        own = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "--notes", library))[1])
        other = self.scratch / os.readlink(library)
        other.write_bytes(library.read_bytes().replace(own, bytes(len(own))))
        status, output = attempt(
            BUILD / "bin/odeon", "run", "-n", 2, "sh", "-c",
            '[ "$ODEON_RANK" = 0 ] || export LD_LIBRARY_PATH="$1"; exec "$0"',
            BUILD / "bin/odeon-first", self.scratch)
        self.assertEqual(status, 1)
        self.assertIn("different binaries", output)

    def test_scripts_need_no_program_of_their_own(self):
        folder = self.project("""find_package(odeon 0.1 REQUIRED)
            enable_testing()
            odeon_add_scenario(plain SCRIPTS file_lossy.lua SEEDS 2 REAL)""",
                              ROOT / "tests/scenarios/file_lossy.lua")
        build(folder, folder / "build", f"-DCMAKE_PREFIX_PATH={self.install()}")
        self.assertIn("0 tests failed out of 2", run("ctest", "--test-dir", folder / "build"))

    def test_pkg_config_gives_all_flags_to_a_sound_compiler(self):
        prefix = self.install()
        modules = ["odeon"] + [f"odeon-{layer}" for layer in LAYERS]
        flags = run("pkg-config", "--cflags", "--libs", *modules,
                    PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
        compiler = re.search(r"(?m)^(\S+) -std=c", (ROOT / "docs/install.md").read_text())[1]
        run(compiler, "-std=c++20", ROOT / "apps/odeon/starter/compiler_probe.cpp", "-o",
            self.scratch / "probe")
        run(self.scratch / "probe")
        run(compiler, "-std=c++20", FIRST, "-o", self.scratch / "first", *shlex.split(flags))
        run(prefix / "bin/odeon", "run", "-n", 2, self.scratch / "first")

    def test_the_deb_names_what_it_needs(self):
        run("cpack", "-B", self.scratch, cwd=BUILD)
        [package] = self.scratch.glob("*.deb")
        needs = run("dpkg-deb", "--field", package, "Depends")
        for name in ["libcaf-dev", "libfabric1", "libhdf5", "libhwloc15", "liblua5.4", "libpmix2"]:
            self.assertIn(name, needs)
        self.assertNotIn("mpi", needs)
        self.assertNotIn("odeon", needs)
        run("dpkg-deb", "--extract", package, self.scratch / "root")
        run(self.scratch / "root/usr/bin/odeon", "run", "-n", 2, "odeon-first", PATH="/usr/bin")
