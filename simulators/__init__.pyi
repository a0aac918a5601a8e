from .experiments.mesh_experiment import MeshExperiment as MeshExperiment
from .experiments.qubit_experiment import QubitExperiment as QubitExperiment
from .experiments.scan_runner import scan as scan
from .fitting.fit_runner import fit as fit
from .kernels.amplitudes import Amplitudes as Amplitudes
from .kernels.mesh import Mesh as Mesh
from .monte_carlo.random_unitaries import haar_unitaries as haar_unitaries
from .validation.cross_check import simulate as simulate
