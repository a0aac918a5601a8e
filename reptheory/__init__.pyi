import appendix_checks
import simulators

from . import course as course
from . import pictures as pictures
from .algebra.component_values import casimir_eigenvalue as casimir_eigenvalue
from .algebra.component_values import component_dimension as component_dimension
from .algebra.component_values import ladder_eigenvalue as ladder_eigenvalue
from .algebra.equivariant_maps import frame_eigenvalue as frame_eigenvalue
from .algebra.equivariant_maps import frame_operator as frame_operator
from .algebra.equivariant_maps import twirl as twirl
from .algebra.equivariant_maps import twirl_channel as twirl_channel
from .algebra.harmonics import Polynomial as Polynomial
from .algebra.harmonics import harmonic_basis as harmonic_basis
from .algebra.harmonics import monomials as monomials
from .algebra.harmonics import polynomial as polynomial
from .algebra.ladder import adjoint_action as adjoint_action
from .algebra.ladder import casimir as casimir
from .algebra.ladder import generator as generator
from .algebra.ladder import grading as grading
from .algebra.ladder import lowering as lowering
from .algebra.ladder import raising as raising
from .algebra.operators import Operator as Operator
from .algebra.operators import density as density
from .algebra.operators import operator as operator
from .algebra.projectors import decompose as decompose
from .algebra.projectors import primitive_basis as primitive_basis
from .algebra.projectors import projector as projector
from .algebra.weight_multiplicities import weight_multiplicities as weight_multiplicities
from .errors import InputError as InputError
from .errors import RunError as RunError
from .errors import TooLargeError as TooLargeError
from .exact.formula import Formula as Formula
from .inputs.ensemble_input import read_circuit as read_circuit
from .inputs.problem_input import read_problem as read_problem
from .inputs.state_input import mixture as mixture
from .inputs.state_input import read_state as read_state
from .inputs.state_input import superposition as superposition
from .model.circuits import Circuit as Circuit
from .model.circuits import Fixed as Fixed
from .model.circuits import HaarBlock as HaarBlock
from .model.circuits import Loss as Loss
from .model.circuits import Permutation as Permutation
from .model.circuits import Phase as Phase
from .model.circuits import Rotation as Rotation
from .model.circuits import Splitter as Splitter
from .model.ensembles import Haar as Haar
from .model.ensembles import Matchgate as Matchgate
from .model.ensembles import Orthogonal as Orthogonal
from .model.measurement import Measurement as Measurement
from .model.noise import Detectors as Detectors
from .model.noise import Source as Source
from .model.problem import Problem as Problem
from .model.sector import Sector as Sector
from .parsing.fixed_components import fixed_phase as fixed_phase
from .parsing.fixed_components import fixed_rotation as fixed_rotation
from .parsing.fixed_components import fixed_splitter as fixed_splitter
from .parsing.fixed_components import fixed_unitary as fixed_unitary
from .parsing.loss_components import fixed_loss as fixed_loss
from .rendering.number_formatting import decimal_text as decimal_text
from .rendering.number_formatting import exact_text as exact_text
from .results.asymptotics import asymptotics as asymptotics
from .results.explanation import explain as explain
from .results.haar_integrals import integrate as integrate
from .results.higher_order_moments import HigherMoments as HigherMoments
from .results.higher_order_moments import mean_of_product as mean_of_product
from .results.integral_result import Integral as Integral
from .results.irreps import Irrep as Irrep
from .results.moment_functions import anticoncentration as anticoncentration
from .results.moment_functions import moments as moments
from .results.moments import Moments as Moments
from .results.shadow_variances import filter_variance as filter_variance
from .results.shadow_variances import shadow_variance as shadow_variance
from .results.tabulation import table as table
from .results.trace_integrals import TraceIntegral as TraceIntegral
from .results.weingarten_functions import weingarten as weingarten
from .results.young_diagrams import Copies as Copies
from .results.young_diagrams import YoungDiagram as YoungDiagram
from .results.young_diagrams import decompose_copies as decompose_copies
from .statements.api import check_casimir as check_casimir
from .statements.api import check_dimension as check_dimension
from .statements.api import check_gradient_variance as check_gradient_variance
from .statements.api import check_variance as check_variance

# lazy_loader accepts only relative imports here, so the names of the other two packages are assigned.
Amplitudes = simulators.Amplitudes
ClassicalShadow = simulators.ClassicalShadow
Mesh = simulators.Mesh
MeshExperiment = simulators.MeshExperiment
QubitExperiment = simulators.QubitExperiment
certify = appendix_checks.certify
effective_weights = simulators.effective_weights
fit = simulators.fit
haar_unitaries = simulators.haar_unitaries
sample_outcomes = simulators.sample_outcomes
scan = simulators.scan
simulate = simulators.simulate
