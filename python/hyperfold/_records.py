"""The public names that `hyperfold` imports only when one is asked for."""

from hyperfold._enums import (
    BackendKind,
    ComplexLayout,
    DataLocation,
    ExtensionKind,
    MatrixLayout,
    NumericalRequirementKind,
    OperandAccess,
    OperandKind,
    PrecisionMode,
    ReductionOrder,
    RequirementEnforcement,
    RequirementPurpose,
    ShapeRelation,
    Stability,
    StorageFormat,
    SymbolicOperator,
)
from hyperfold._explanation import Explanation, RejectedKernel
from hyperfold._extension.attributes import AttributeDescription
from hyperfold._extension.description import (
    ExtensionProvenance,
    ImplementationOperandDescription,
    OperationDescription,
    OperationImplementation,
    OperationOperandDescription,
)
from hyperfold._extension.execution import Execution
from hyperfold._extension.identifiers import OperandRole, OperationId
from hyperfold._extension.numerics import (
    AlgorithmParameter,
    ComplexityDescription,
    ImplementationNumerics,
    NumericalRequirement,
    OperandShape,
    OperationNumerics,
    PrecisionDescription,
    ShapeConstraint,
)
from hyperfold._extension.registrar import ExtensionRegistrar
from hyperfold._extension.specs import (
    BackendOperandSpec,
    Invocation,
    KernelSpec,
    OperandSpec,
    OperationSpec,
)
from hyperfold._extension.symbolic import SymbolicExpression
from hyperfold._plans.contracts import TensorContract
from hyperfold._plans.limits import ResourceLimits
from hyperfold._plans.planned import PlannedOperation
from hyperfold._plans.providers import (
    Assessment,
    ExecutorProvider,
    ExecutorRegistry,
    ExecutorRequest,
    Rejected,
)
from hyperfold._plugins import PluginRecord
from hyperfold._structured import EigenOperand, LUOperand
from hyperfold._trace import Trace, TraceEvent

__all__ = [
    "AlgorithmParameter",
    "Assessment",
    "AttributeDescription",
    "BackendKind",
    "BackendOperandSpec",
    "ComplexLayout",
    "ComplexityDescription",
    "DataLocation",
    "EigenOperand",
    "Execution",
    "ExecutorProvider",
    "ExecutorRegistry",
    "ExecutorRequest",
    "Explanation",
    "ExtensionKind",
    "ExtensionProvenance",
    "ExtensionRegistrar",
    "ImplementationNumerics",
    "ImplementationOperandDescription",
    "Invocation",
    "KernelSpec",
    "LUOperand",
    "MatrixLayout",
    "NumericalRequirement",
    "NumericalRequirementKind",
    "OperandAccess",
    "OperandKind",
    "OperandRole",
    "OperandShape",
    "OperandSpec",
    "OperationDescription",
    "OperationId",
    "OperationImplementation",
    "OperationNumerics",
    "OperationOperandDescription",
    "OperationSpec",
    "PlannedOperation",
    "PluginRecord",
    "PrecisionDescription",
    "PrecisionMode",
    "ReductionOrder",
    "Rejected",
    "RejectedKernel",
    "RequirementEnforcement",
    "RequirementPurpose",
    "ResourceLimits",
    "ShapeConstraint",
    "ShapeRelation",
    "Stability",
    "StorageFormat",
    "SymbolicExpression",
    "SymbolicOperator",
    "TensorContract",
    "Trace",
    "TraceEvent",
]
