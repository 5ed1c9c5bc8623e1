"""Small matrix algebra on blocks of lanes. An output must not be one of the inputs."""

from lstat.compiled import inner
from lstat.lanes import Block, Lanes, absolute, spread, zeros


@inner(forceinline=True)
def dot(x: Block, y: Block) -> Lanes:
    value = x[0] * y[0]
    for i in range(1, len(x)):
        value += x[i] * y[i]
    return value


@inner(forceinline=True)
def apply(matrix: Block, x: Block, out: Block) -> None:
    for i in range(len(x)):
        value = matrix[i, 0] * x[0]
        for j in range(1, len(x)):
            value += matrix[i, j] * x[j]
        out[i] = value


@inner(forceinline=True)
def output_variance(B: Block, covariance: Block) -> Lanes:
    cross = zeros(B, 1)
    apply(covariance, B, cross)
    return dot(B, cross)


@inner
def multiply(left: Block, right: Block, out: Block) -> None:
    for i in range(len(out)):
        for j in range(len(out)):
            value = left[i, 0] * right[0, j]
            for k in range(1, len(out)):
                value += left[i, k] * right[k, j]
            out[i, j] = value


@inner
def add_congruent(outer: Block, middle: Block, base: Block, out: Block) -> None:
    """out = base + outer middle outer', for symmetric matrices; ``out`` may be either."""
    half = zeros(out, out)
    multiply(outer, middle, half)
    for i in range(len(out)):
        for j in range(i + 1):
            value = base[i, j]
            for k in range(len(out)):
                value += half[i, k] * outer[j, k]
            out[i, j] = out[j, i] = value


@inner(forceinline=True)
def copy(matrix: Block, out: Block) -> None:
    for i in range(len(out) * len(out)):
        out[i] = matrix[i]


@inner(forceinline=True)
def premultiply(left: Block, matrix: Block) -> None:
    """matrix = left matrix; the two may be the same."""
    product = zeros(matrix, matrix)
    multiply(left, matrix, product)
    copy(product, matrix)


@inner(forceinline=True)
def add_to_diagonal(matrix: Block, value: Lanes) -> None:
    for i in range(len(matrix)):
        matrix[i, i] += value


@inner(forceinline=True)
def magnitude(matrix: Block) -> Lanes:
    """The sum of the absolute entries."""
    value = spread(0.0)
    for i in range(len(matrix) * len(matrix)):
        value += absolute(matrix[i])
    return value


@inner
def invert(matrix: Block) -> Lanes:
    """Invert in place and return the determinant. No pivoting: callers pass I plus a product."""
    determinant = spread(1.0)
    for k in range(len(matrix)):
        determinant *= matrix[k, k]
        reciprocal = 1.0 / matrix[k, k]
        matrix[k, k] = 1.0
        for j in range(len(matrix)):
            matrix[k, j] *= reciprocal
        for i in range(len(matrix)):
            if i != k:
                factor = matrix[i, k]
                matrix[i, k] = 0.0
                for j in range(len(matrix)):
                    matrix[i, j] -= factor * matrix[k, j]
    return determinant


@inner
def power(matrix: Block, exponent: int, out: Block) -> None:
    square = zeros(out, out)
    copy(square, out)
    add_to_diagonal(out, 1.0)
    copy(matrix, square)
    while exponent:
        if exponent & 1:
            premultiply(square, out)
        premultiply(square, square)
        exponent >>= 1
