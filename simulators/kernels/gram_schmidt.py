"""Batched orthonormalisation by the modified Gram-Schmidt process."""

from simulators.kernels.jit_compilation import compile_kernel
from simulators.kernels.lanes import Array
from simulators.kernels.simd import broadcast_constant, conj, load, real, sqrt, store


@compile_kernel
def orthonormalise_columns(groups: Array, modes: int) -> None:
    """Orthonormalise in place. Each of `groups` stores its columns of length `modes` consecutively."""
    for group in range(len(groups)):
        values = groups[group]
        for column in range(0, len(values), modes):
            for previous_column in range(0, column + 1, modes):  # the last overlap is the column's own squared norm
                overlap = broadcast_constant(values, 0.0)
                for i in range(modes):
                    overlap += conj(load(values, previous_column + i)) * load(values, column + i)
                if previous_column < column:
                    for i in range(modes):
                        store(
                            values, column + i, load(values, column + i) - overlap * load(values, previous_column + i)
                        )
            scale = 1.0 / sqrt(real(overlap))
            for i in range(modes):
                store(values, column + i, load(values, column + i) * scale)
