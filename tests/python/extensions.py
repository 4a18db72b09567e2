"""Short ways to register Python operations in tests."""

import hyperfold as hf

IN0, IN1 = map(hf.OperandRole.input, range(2))
OUT, OUT1 = map(hf.OperandRole.output, range(2))
READ, WRITE, READ_WRITE = hf.OperandAccess
SCALAR, VECTOR, MATRIX, LU, EIGEN = hf.OperandKind
COPY = [(IN0, VECTOR, READ), (OUT, VECTOR, WRITE)]


def copy(invocation):
    invocation.bindings[OUT][...] = invocation.bindings[IN0]


def contract(operands=COPY, name="acme.op", **options):
    return hf.OperationSpec(name, [hf.OperandSpec(*operand) for operand in operands], **options)


def kernel(callback=copy, operands=COPY, name="acme.op", backend="cpu_scalar", **formats):
    specs = [hf.BackendOperandSpec(*operand, **formats) for operand in operands]
    return hf.KernelSpec(name, backend, specs, callback)


def context_with(operation, *kernels, **options):
    builder = hf.ContextBuilder(**options)
    registrar = builder.extension("acme").register_operation(operation)
    for each in kernels:
        registrar.register_kernel(each)
    return builder.build()
