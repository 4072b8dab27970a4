"""rayleigh_benard.py NX NZ STEPS: `rayleigh-benard --start roll` with its other defaults, in CuPy.

It prints the milliseconds of a step and of that step's solves, and then the Reynolds number. It has as few
transforms as ours. Its complex matrices have the walls as rows and go to CuPy's sparse LU, so it also checks
our banded form.
"""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import numpy as np
from baselines import DIAGONAL, QUADRATURE, Array
from cupyx.scipy.fft import dct
from cupyx.scipy.sparse import csr_matrix
from cupyx.scipy.sparse.linalg import SuperLU
from scipy import sparse
from scipy.sparse.linalg import splu

DT, WIDTH, VISCOSITY = 0.01, 4.0, 2e6**-0.5


def matrices(k: Array, nz: int) -> list[Array]:
    """M and L of M y' + L y = M F(y), and the rows that take the place of their last ones, over [mode][field][n]."""
    n = np.arange(nz)
    d1, d2 = sparse.diags(2.0 * n[1:], 1), sparse.diags(8.0 * n[2:], 2)
    s0 = sparse.diags([np.where(n == 0, 1, 0.5), -0.5], [0, 2], (nz, nz))
    s1 = sparse.diags([1 / (n + 1), -1 / (n[2:] + 1)], [0, 2])
    kept = sparse.diags(1.0 * (n < nz - 2))
    s, curvature, slope = kept @ s1 @ s0, kept @ d2, kept @ s1 @ d1
    walls = sparse.vstack([sparse.csr_matrix((nz - 2, nz)), sparse.csr_matrix([n**0, (-1) ** n])])

    def term(factor: Array, block: Array, *places: tuple[int, int]) -> Array:
        fields = sparse.coo_matrix(([1] * len(places), tuple(zip(*places))), (4, 4))
        return sparse.kron(sparse.diags(factor + 0j * k), sparse.kron(fields, block, "csr"), "csr")

    # In the mean mode, v is zero and p has no effect, so both are held at zero.
    carried, waves = [(0, 0), (1, 1), (2, 2)], 1.0 * (k > 0)
    mass = term(1, s, (0, 0), (2, 2)) + term(waves, s, (1, 1))
    linear = term(-VISCOSITY, curvature, *carried) + term(VISCOSITY * k**2, s, *carried)
    linear += term(1j * k, s, (0, 3)) + term(-waves, s, (1, 2)) + term(waves, slope, (1, 3))
    constraints = term(1, walls, *carried) + term(1j * k, s0, (3, 0)) + term(waves, d1, (3, 1))
    return [mass, linear, constraints + term(1 - waves, sparse.identity(nz), (3, 3))]


class Solver:
    def __init__(self, nx: int, nz: int) -> None:
        k = 2 * np.pi / WIDTH * np.arange(nx // 2)
        mass, linear, constraints = matrices(k, nz)
        # In the basis T(n) - T(n-2), the walls' rows are sparse too.
        basis = sparse.kron(sparse.identity(2 * nx), sparse.diags([1.0, -1.0], [0, 2], (nz, nz)), "csr")
        with ThreadPoolExecutor() as pool:
            factors = pool.map(lambda d: splu(((mass + DT * d * linear + constraints) @ basis).tocsc()), DIAGONAL)
            self.factors = [SuperLU(factor) for factor in factors]
        self.basis = csr_matrix(basis.astype(complex))
        self.mass, self.linear, self.k = csr_matrix(mass), csr_matrix(linear), cp.asarray(k)[:, None, None]
        self.nx, self.nz, self.solve_seconds = nx, nz, 0.0
        self.state = cp.zeros((nx // 2, 4, nz), complex)
        self.state[0, 2, :2] = cp.array([0.5, -0.5])
        z = (1 + cp.cos(cp.pi * (cp.arange(nz) + 0.5) / nz)) / 2
        self.state[1, 2] = self.fit(0.05 * cp.sin(cp.pi * z))
        self.wall_values = csr_matrix(constraints) @ self.state.ravel()

    def fit(self, values: Array) -> Array:
        series = dct(values, 2)[..., : self.nz] / values.shape[-1]
        series[..., 0] /= 2
        return series

    def on_grid(self, fields: Array) -> Array:
        rows = (dct(fields, 3, 3 * self.nz // 2) + fields[..., :1]) / 2
        return cp.fft.irfft(rows, 3 * self.nx // 2, axis=0, norm="forward")

    def rate(self, state: Array) -> Array:
        """M F(y) - L y."""
        carried, slopes = state[:, :3], cp.zeros_like(state[:, :3])
        pairs = (4 * cp.arange(self.nz) * carried)[..., ::-1].reshape(-1, 3, self.nz // 2, 2)
        slopes[..., :-1] = pairs.cumsum(axis=2).reshape(carried.shape)[..., ::-1][..., 1:]
        slopes[..., 0] /= 2
        grid = self.on_grid(cp.concatenate([state[:, :2], 1j * self.k * carried, slopes], axis=1))
        products = grid[:, :1] * grid[:, 2:5] + grid[:, 1:2] * grid[:, 5:]
        advection = cp.zeros_like(state)
        advection[:, :3] = -self.fit(cp.fft.rfft(products, axis=0, norm="forward")[: self.nx // 2])
        return self.mass @ advection.ravel() - self.linear @ state.ravel()

    def step(self) -> None:
        nodes, start = [self.state] * 4, self.mass @ self.state.ravel() + self.wall_values
        for sweep in range(4):
            rates = cp.stack([self.rate(y) for y in nodes] if sweep else [self.rate(self.state)] * 4)
            sums = start + DT * cp.asarray(QUADRATURE) @ rates
            sides = [total + DT * d * (self.linear @ y.ravel()) for total, d, y in zip(sums, DIAGONAL, nodes)]
            began = now()
            nodes = [(self.basis @ lu.solve(side)).reshape(-1, 4, self.nz) for lu, side in zip(self.factors, sides)]
            self.solve_seconds += now() - began
        self.state = nodes[-1]

    def reynolds(self) -> float:
        series = dct((self.on_grid(self.state[:, :2]) ** 2).sum(axis=1).mean(axis=0), 2)[::2] / (1.5 * self.nz)
        mean = (series / (1 - (2 * cp.arange(len(series))) ** 2)).sum() - series[0] / 2
        return float(mean**0.5 / VISCOSITY)


def now() -> float:
    cp.cuda.Device().synchronize()
    return time.perf_counter()


if __name__ == "__main__":
    nx, nz, steps = map(int, sys.argv[1:])
    solver, times = Solver(nx, nz), []
    for _ in range(steps):
        solver.solve_seconds, began = 0.0, now()
        solver.step()
        times.append((now() - began, solver.solve_seconds))
    print(*(f"{1e3 * statistics.median(part):.1f}" for part in zip(*times)), f"{solver.reynolds():.12g}")
