"""The public names that `hyperfold` imports only when one is asked for."""

from hyperfold._arrays.structured import EigenOperand as EigenOperand
from hyperfold._arrays.structured import LUOperand as LUOperand
from hyperfold._base.enums import BackendKind as BackendKind
from hyperfold._base.enums import ComplexLayout as ComplexLayout
from hyperfold._base.enums import DataLocation as DataLocation
from hyperfold._base.enums import ExtensionKind as ExtensionKind
from hyperfold._base.enums import MatrixLayout as MatrixLayout
from hyperfold._base.enums import NumericalRequirementKind as NumericalRequirementKind
from hyperfold._base.enums import OperandAccess as OperandAccess
from hyperfold._base.enums import OperandKind as OperandKind
from hyperfold._base.enums import PrecisionMode as PrecisionMode
from hyperfold._base.enums import ReductionOrder as ReductionOrder
from hyperfold._base.enums import RequirementEnforcement as RequirementEnforcement
from hyperfold._base.enums import RequirementPurpose as RequirementPurpose
from hyperfold._base.enums import ShapeRelation as ShapeRelation
from hyperfold._base.enums import Stability as Stability
from hyperfold._base.enums import StorageFormat as StorageFormat
from hyperfold._base.enums import SymbolicOperator as SymbolicOperator
from hyperfold._catalogue.attributes import AttributeDescription as AttributeDescription
from hyperfold._catalogue.description import ExtensionProvenance as ExtensionProvenance
from hyperfold._catalogue.description import (
    ImplementationOperandDescription as ImplementationOperandDescription,
)
from hyperfold._catalogue.description import OperationDescription as OperationDescription
from hyperfold._catalogue.description import OperationImplementation as OperationImplementation
from hyperfold._catalogue.description import (
    OperationOperandDescription as OperationOperandDescription,
)
from hyperfold._catalogue.execution import Execution as Execution
from hyperfold._catalogue.explanation import Explanation as Explanation
from hyperfold._catalogue.explanation import RejectedKernel as RejectedKernel
from hyperfold._catalogue.identifiers import OperandRole as OperandRole
from hyperfold._catalogue.identifiers import OperationId as OperationId
from hyperfold._catalogue.limits import ResourceLimits as ResourceLimits
from hyperfold._catalogue.numerics import AlgorithmParameter as AlgorithmParameter
from hyperfold._catalogue.numerics import ComplexityDescription as ComplexityDescription
from hyperfold._catalogue.numerics import ImplementationNumerics as ImplementationNumerics
from hyperfold._catalogue.numerics import NumericalRequirement as NumericalRequirement
from hyperfold._catalogue.numerics import OperandShape as OperandShape
from hyperfold._catalogue.numerics import OperationNumerics as OperationNumerics
from hyperfold._catalogue.numerics import PrecisionDescription as PrecisionDescription
from hyperfold._catalogue.numerics import ShapeConstraint as ShapeConstraint
from hyperfold._catalogue.plugins import PluginRecord as PluginRecord
from hyperfold._catalogue.registrar import ExtensionRegistrar as ExtensionRegistrar
from hyperfold._catalogue.specs import BackendOperandSpec as BackendOperandSpec
from hyperfold._catalogue.specs import Invocation as Invocation
from hyperfold._catalogue.specs import KernelSpec as KernelSpec
from hyperfold._catalogue.specs import OperandSpec as OperandSpec
from hyperfold._catalogue.specs import OperationSpec as OperationSpec
from hyperfold._catalogue.symbolic import SymbolicExpression as SymbolicExpression
from hyperfold._catalogue.trace import Trace as Trace
from hyperfold._catalogue.trace import TraceEvent as TraceEvent
from hyperfold._derivatives.transforms import grad as grad
from hyperfold._derivatives.transforms import jacobian as jacobian
from hyperfold._derivatives.transforms import value_and_grad as value_and_grad
from hyperfold._plans.contracts import TensorContract as TensorContract
from hyperfold._plans.planned import PlannedOperation as PlannedOperation
from hyperfold._plans.providers import Assessment as Assessment
from hyperfold._plans.providers import ExecutorProvider as ExecutorProvider
from hyperfold._plans.providers import ExecutorRegistry as ExecutorRegistry
from hyperfold._plans.providers import ExecutorRequest as ExecutorRequest
from hyperfold._plans.providers import Rejected as Rejected
from hyperfold._programs.fused import FusedFunction as FusedFunction
from hyperfold._programs.fused import fuse as fuse
from hyperfold._programs.loops import scan as scan
from hyperfold._programs.loops import while_loop as while_loop
