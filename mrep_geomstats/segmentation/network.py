"""A small residual U-Net on NumPy, with its gradient and its optimiser.

Features have shape [channels, i, j, k]. Each layer returns its output and a function that takes
the gradient of that output, records those of the layer's weights, and returns that of its input.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.surface.grids import CORNERS

Weights = dict[str, NDArray]
Backward = Callable[[NDArray], NDArray]

#: Channels at each level. A cell of the first is 2 voxels wide, and each level doubles that.
WIDTHS = 32, 48, 64
#: The sides of an input are multiples of this.
STRIDE = 2 ** len(WIDTHS)
BLOCKS = (1, 2), (1, 1), (2, 0)  # at each level, before and after the visit to the next

_CENTRE = np.zeros((1, 3), int)
_AROUND = np.array(list(product((-1, 0, 1), repeat=3)))

RARITY = -2.5  # about the log odds that a voxel of the window is the object's
MOMENTUM, DECAY = 0.9, 0.03
BIAS_RATE = 0.3  # beside that of the kernels


def _fold(x: NDArray) -> NDArray:
    """Turn each 2 x 2 x 2 block into one cell with eight times the channels."""
    c, i, j, k = x.shape
    blocks = x.reshape(c, i // 2, 2, j // 2, 2, k // 2, 2).transpose(2, 4, 6, 0, 1, 3, 5)
    return blocks.reshape(8 * c, i // 2, j // 2, k // 2)


def _unfold(x: NDArray) -> NDArray:
    """Undo :func:`_fold`. It is its transpose too."""
    c, i, j, k = x.shape
    blocks = x.reshape(2, 2, 2, c // 8, i, j, k).transpose(3, 4, 0, 5, 1, 6, 2)
    return blocks.reshape(c // 8, 2 * i, 2 * j, 2 * k)


def _neighbours(x: NDArray, taps: NDArray) -> NDArray:
    """Stack shifted copies, shape [n_taps * channels, n_cells]. The cells form one ring."""
    flat, (_, _, j, k) = x.reshape(len(x), -1), x.shape
    if len(taps) == 1:
        return flat
    n_cells, stack = flat.shape[1], np.empty((len(taps), *flat.shape), x.dtype)
    for copy, shift in zip(stack, taps @ [j * k, k, 1] % n_cells, strict=True):
        copy[:, : n_cells - shift], copy[:, n_cells - shift :] = flat[:, shift:], flat[:, :shift]
    return stack.reshape(-1, n_cells)


def initial_weights(shape: tuple[int, ...], rng: np.random.Generator) -> Weights:
    """Draw the weights of a network for inputs of one shape."""
    kernels = {"stem": (WIDTHS[0], len(_AROUND), 8, 1.0), "head": (8, 1, WIDTHS[0], 0.3)}
    for level, width in enumerate(WIDTHS):
        for block in range(sum(BLOCKS[level])):
            kernels[f"{level}.{block}.a"] = width, len(CORNERS), width, 1.4
            kernels[f"{level}.{block}.b"] = width, len(CORNERS), width, 0.3
        if level:
            kernels[f"{level}.down"] = width, 1, 8 * WIDTHS[level - 1], 1.0
            kernels[f"{level}.up"] = 8 * WIDTHS[level - 1], 1, width, 0.3
    weights = {"places": np.zeros((WIDTHS[1], *(side // 4 for side in shape)))}
    for name, (n_out, n_taps, n_in, gain) in kernels.items():
        weights[name] = rng.normal(0, gain / np.sqrt(n_taps * n_in), (n_out, n_taps, n_in))
        weights[f"{name}.bias"] = np.zeros((n_out, 1))
    weights["head.bias"] += RARITY
    return {name: values.astype(np.float32) for name, values in weights.items()}


class Pass:
    """One run of a network on a patch.

    Parameters
    ----------
    weights : dict of array-like
        See :func:`initial_weights`.
    patch : array-like, shape=[i, j, k]
        The input.

    Attributes
    ----------
    logits : array-like, shape=[i, j, k]
        The output.
    """

    def __init__(self, weights: Weights, patch: NDArray) -> None:
        self._weights = weights
        self._columns = _neighbours(cells := _fold(patch[None]), _AROUND)
        # The layers refer to this dictionary and not to the pass, so that no cycle holds memory.
        self._gradients: Weights = {}
        x = self._apply("stem", self._columns, cells.shape)
        x, self._body = self._level(0, x)
        x, self._head = self._convolve("head", x, _CENTRE)
        self.logits = _unfold(x)[0]

    def gradients(self, slopes: NDArray) -> Weights:
        """Turn the gradient of a loss in the logits, [i, j, k], into that in the weights."""
        on_stem = self._body(self._head(_fold(slopes[None]))).reshape(WIDTHS[0], -1)
        kernel = (on_stem @ self._columns.T).reshape(self._weights["stem"].shape)
        return self._gradients | {"stem": kernel, "stem.bias": on_stem.sum(1, keepdims=True)}

    def _apply(self, name: str, columns: NDArray, shape: tuple[int, ...]) -> NDArray:
        kernel = self._weights[name]
        y = kernel.reshape(len(kernel), -1) @ columns
        y += self._weights[f"{name}.bias"]
        return y.reshape(-1, *shape[1:])

    def _convolve(self, name: str, x: NDArray, taps: NDArray) -> tuple[NDArray, Backward]:
        """Rectify, then convolve."""
        kernel, gradients, x = self._weights[name], self._gradients, np.maximum(x, 0)

        def backward(on_y: NDArray) -> NDArray:
            columns = _neighbours(on_y, -taps)
            on_kernel = (columns @ x.reshape(len(x), -1).T).reshape(len(taps), len(kernel), -1)
            gradients[name] = on_kernel.swapaxes(0, 1)
            gradients[f"{name}.bias"] = on_y.reshape(len(kernel), -1).sum(1, keepdims=True)
            on_x = (kernel.T.reshape(len(x), -1) @ columns).reshape(x.shape)
            on_x *= x > 0
            return on_x

        return self._apply(name, _neighbours(x, taps), x.shape), backward

    def _block(self, name: str, x: NDArray) -> tuple[NDArray, Backward]:
        """Add two convolutions over 2 x 2 x 2 cells, which together are centred."""
        y, first = self._convolve(f"{name}.a", x, CORNERS)
        y, second = self._convolve(f"{name}.b", y, -CORNERS)
        return x + y, lambda on_y: on_y + first(second(on_y))

    def _visit(self, level: int, x: NDArray) -> tuple[NDArray, Backward]:
        """Add what a coarser level makes of the features. At level 1 each place has a bias."""
        gradients = self._gradients
        y, down = self._convolve(f"{level}.down", _fold(x), _CENTRE)
        y, body = self._level(level, y + self._weights["places"] if level == 1 else y)
        y, up = self._convolve(f"{level}.up", y, _CENTRE)

        def backward(on_y: NDArray) -> NDArray:
            on_coarse = body(up(_fold(on_y)))
            if level == 1:
                gradients["places"] = on_coarse
            return on_y + _unfold(down(on_coarse))

        return x + _unfold(y), backward

    def _level(self, level: int, x: NDArray) -> tuple[NDArray, Backward]:
        steps, (before, after) = [], BLOCKS[level]
        for block in range(before + after):
            if block == before:
                x, step = self._visit(level + 1, x)
                steps.append(step)
            x, step = self._block(f"{level}.{block}", x)
            steps.append(step)

        def backward(on_x: NDArray) -> NDArray:
            for step in reversed(steps):
                on_x = step(on_x)
            return on_x

        return x, backward


def _polar(matrix: NDArray) -> NDArray:
    """Set a matrix's singular values to about 1, except those far below the largest."""
    if len(matrix) > matrix.shape[1]:
        return _polar(matrix.T).T
    squares, axes = np.linalg.eigh(matrix @ matrix.T)
    return (axes / np.sqrt(np.abs(squares) + 1e-5 * squares[-1] + 1e-30)) @ axes.T @ matrix


class Optimiser:
    """Descent with momentum, which changes the weights in place.

    A kernel steps along the polar factor of its momentum (Muon), which takes far fewer steps
    than scaling each weight by itself. That is left for the biases (Adam).
    """

    def __init__(self, weights: Weights) -> None:
        self.weights, self._n_steps = weights, 0
        self._momenta = {name: np.zeros_like(values) for name, values in weights.items()}
        self._squares = {name: np.zeros_like(values) for name, values in weights.items()}

    def step(self, gradients: Weights, rate: float) -> None:
        """Take one step."""
        self._n_steps += 1
        for name, values in self.weights.items():
            gradient, momentum, squares = gradients[name], self._momenta[name], self._squares[name]
            momentum += (1 - MOMENTUM) * (gradient - momentum)
            if values.ndim == 3:
                values *= 1 - rate * DECAY
                values -= rate * _polar(momentum.reshape(len(values), -1)).reshape(values.shape)
            else:
                squares += max(0.01, 1 / self._n_steps) * (gradient**2 - squares)
                values -= BIAS_RATE * rate * momentum / (np.sqrt(squares) + 1e-12)
