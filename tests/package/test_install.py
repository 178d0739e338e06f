"""An installation that has been moved is complete, and serves C and C++."""
import re

import installation
from installation import BUILD, SOURCE

PROGRAM = """
#include <rehearse/rehearse.h>
#include <stdio.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rh_error error;
    rh_options options = {"none", RH_STAGE_IF_NEEDED, false};
    rh_step *step = rh_step_create(MPI_COMM_WORLD, "empty", &options, &error);
    int ranks = 0;
    MPI_Comm_size(rh_step_comm(step), &ranks);
    printf("%d\\n", ranks);
    rh_step_free(step);
    return MPI_Finalize();
}
"""


class Install(installation.Case):
    def setUp(self):
        super().setUp()
        self.install()

    def test_every_module_that_was_built_is_installed(self):
        def modules(top):
            return {path.relative_to(top) for path in (top / "lib/rehearse").rglob("*.so")}
        self.assertIn("spmv.so", {path.name for path in modules(self.prefix)})
        self.assertEqual(modules(self.prefix), modules(BUILD))

    def test_package_files_name_neither_the_tree_nor_the_first_prefix(self):
        lib = self.prefix / "lib"
        # They do name the MPI, which `./run test-all` may have installed in the build folder.
        mpi = f"{BUILD}/environment"
        for file in (*lib.glob("cmake/Rehearse/*"), lib / "pkgconfig/rehearse.pc"):
            for place in (SOURCE, BUILD, self.folder / "first"):
                self.assertNotIn(f"{place}/", file.read_text().replace(mpi, ""), file)

    def test_each_header_compiles_alone_as_c_and_as_cpp(self):
        flags = ["-Wall", "-Wextra", "-Wconversion", "-Wpedantic", "-Werror", "-fsyntax-only",
                 *self.pkg_config("--cflags")]
        headers = sorted(path.name for path in (SOURCE / "include/rehearse").glob("*.h"))
        self.assertIn("rehearse.h", headers)
        for header in headers:
            for compiler, standard, file in (("cc", "c11", "a.c"), ("c++", "c++11", "a.cpp")):
                with self.subTest(header=header, standard=standard):
                    (self.folder / file).write_text(f"#include <rehearse/{header}>\n")
                    self.call(compiler, f"-std={standard}", *flags, file)

    def test_find_package_brings_the_right_mpi_to_a_project_in_any_language(self):
        for languages, file in (("C", "main.c"), ("CXX", "main.cpp"), ("C CXX", "main.cpp")):
            with self.subTest(languages=languages):
                project = self.folder / languages.replace(" ", "-")
                project.mkdir()
                (project / file).write_text(PROGRAM)
                (project / "CMakeLists.txt").write_text(
                    f"cmake_minimum_required(VERSION 3.20)\nproject(User LANGUAGES {languages})\n"
                    "find_package(Rehearse REQUIRED)\nfind_package(Rehearse REQUIRED)\n"
                    f"add_executable(user {file})\n"
                    "target_link_libraries(user PRIVATE Rehearse::rehearse)\n")
                run = self.mpirun(2, self.build_project(project) / "user")
                self.assertEqual(run.stdout.split(), ["2", "2"])

    def test_installed_manual_has_all_that_it_links_to(self):
        pages = list((self.prefix / "share/doc/rehearse").rglob("*.md"))
        self.assertIn("tutorial.md", {page.name for page in pages})
        self.assertEqual([(page.name, link) for page in pages
                          for link in re.findall(r"\]\(([^)#:\s]+)[)#]", page.read_text())
                          if not (page.parent / link).exists()], [])

    def test_bash_completes_commands_flags_and_their_values(self):
        script = self.prefix / "share/bash-completion/completions/rehearse"
        for typed, offered in (("sea", ["search"]), ("search g.json --stra", ["--strategy"]),
                               ("tune spmv --device e", ["emulated"]), ("emit --strat", []),
                               ("search g", []), ("trace -- ls --j", [])):
            run = self.call("bash", "-c", '. "$0"; COMP_WORDS=(rehearse "$@"); COMP_CWORD=$#; '
                            '_rehearse; echo "${COMPREPLY[@]}"', script, *typed.split())
            self.assertEqual(run.stdout.split(), offered, typed)

    def test_man_page_has_every_command_and_flag(self):
        page = (self.prefix / "share/man/man1/rehearse.1").read_text().replace("\\-", "-")
        commands = re.findall(r"^  ([a-z]+) ", self.rehearse("--help").stdout, re.M)
        self.assertIn("tune", commands)
        for command in commands:
            flags = re.findall(r"^  (-\S+)", self.rehearse(command, "--help").stdout, re.M)
            for word in (command, *flags):
                self.assertTrue(re.search(rf"^\.TP\n\.B[IR]? {word}\b", page, re.M), word)


if __name__ == "__main__":
    installation.main()
