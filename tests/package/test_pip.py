"""pip installs the package from a git URL, and it works once that checkout is gone."""
import shutil

import installation
from installation import SOURCE

SEARCH = """
import rehearse
graph = rehearse.Graph("two kernels", ranks=1)
graph.gpu("a", 100)
graph.cpu("b", 100)
print(rehearse.search(graph, machine="infiniband")["best"]["predicted_us"] < 150)
"""


class Pip(installation.Case):
    def test_package_needs_no_checkout(self):
        checkout, python = self.folder / "checkout", self.prefix / "bin/python"
        self.call("git", "clone", "--quiet", SOURCE, checkout)
        self.call(self.python_with_mpi4py(), "-m", "venv", "--system-site-packages", self.prefix)
        self.call(python, "-m", "pip", "install", "--no-index", f"git+file://{checkout}",
                  CMAKE_ARGS="-DREHEARSE_CUDA=OFF")
        shutil.rmtree(checkout)
        self.assertEqual(self.call(python, "-c", SEARCH).stdout, "True\n")
        self.mpirun(3, python, SOURCE / "tests/package/python_steps.py")
        self.assert_tunes_in_an_empty_folder()


if __name__ == "__main__":
    installation.main()
