"""Spack's recipe for the checkout that it lies in."""
from pathlib import Path

from spack.package import CMakePackage, CudaPackage, conflicts, depends_on, variant, version


class Rehearse(CMakePackage, CudaPackage):
    """Finds the fastest order of the kernels, copies and messages of an MPI + CUDA step."""

    git = Path(__file__).resolve().parents[4].as_uri()

    version("main", branch="main")

    variant("mpi", default=True, description="Measure, validate and trace; build the library")
    variant("simgrid", default=True, description="Search and predict")
    variant("nccl", default=False, when="+cuda+mpi", description="Build the NCCL module")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cjson")
    depends_on("sqlite")
    depends_on("zlib-api")
    depends_on("simgrid@3.32: ~smpi", when="+simgrid")
    depends_on("expat", when="+simgrid")
    depends_on("mpi", when="+mpi")
    depends_on("hwloc@2:", when="+mpi")
    depends_on("elfutils", when="+mpi")
    depends_on("fftw-api@3", when="+mpi")
    depends_on("nccl", when="+nccl")
    conflicts("+cuda", when="~mpi")

    def cmake_args(self) -> list[str]:
        arguments = [self.define("REHEARSE_TESTS", False)]
        for name in ("mpi", "simgrid", "cuda"):
            arguments.append(self.define_from_variant(f"REHEARSE_{name.upper()}", name))
        arguments.append(self.define("REHEARSE_NCCL", self.spec.satisfies("+nccl")))
        if self.spec.satisfies("+cuda") and not self.spec.satisfies("cuda_arch=none"):
            arguments.append(self.define("CMAKE_CUDA_ARCHITECTURES",
                                         self.spec.variants["cuda_arch"].value))
        return arguments
