"""What the workloads are held against in JAX, PyTorch and CuPy. Each prints its figures on one line."""

import itertools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any

# SDC on four Radau nodes, with the preconditioner MIN-SR-S.
RADAU = np.polynomial.legendre.Legendre([0, 0, 0, -1, 1], domain=[0, 1]).roots()[:, None]
POWERS = np.arange(4)
QUADRATURE = (RADAU ** (POWERS + 1) / (POWERS + 1)) @ np.linalg.inv(RADAU**POWERS)
DIAGONAL = [0.05363588, 0.18297728, 0.31493338, 0.38516736]


def median_ms(work: Callable[[], object], repeats: int) -> float:
    """`work` must wait for the GPU."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def jax_two_stages(side: str) -> list[float]:
    """Milliseconds of what JAX's slab FFT runs on each GPU, Y and Z then X: as written, and compiled as one."""
    import jax
    import jax.numpy as jnp

    signal = jax.random.normal(jax.random.key(0), (int(side),) * 3, jnp.complex64)

    def forward(values: Array) -> Array:
        return jnp.fft.fftn(jnp.fft.fftn(values, axes=[1, 2]), axes=[0])

    compiled = jax.jit(forward)
    return [
        median_ms(lambda: forward(signal).block_until_ready(), 5),
        median_ms(lambda: compiled(signal).block_until_ready(), 5),
    ]


def torch_products(precision: str, sequence: str, hidden: str, layers: str) -> list[float]:
    """TFlop/s of a layer's four products, timed as `llm` times them on one rank."""
    import torch

    def noise(*shape: int) -> Array:
        return torch.empty(shape, device="cuda", dtype=getattr(torch, precision)).uniform_(-1, 1)

    s, h = int(sequence), int(hidden)
    shapes = [(h, h), (h, h), (h, 4 * h), (4 * h, h)]
    products = [(noise(s, inner), noise(columns, inner), noise(s, columns)) for inner, columns in shapes]
    times = []
    for _ in range(7):
        events = [torch.cuda.Event(enable_timing=True) for _ in range(4 * int(layers) + 1)]
        events[0].record()
        for event, (values, weights, output) in zip(events[1:], products * int(layers)):
            torch.matmul(values, weights.t(), out=output)
            event.record()
        torch.cuda.synchronize()
        times.append([start.elapsed_time(end) for start, end in itertools.pairwise(events)])
    medians = np.median(np.reshape(times[2:], (-1, 4)), axis=0)
    return [2 * s * inner * columns / ms / 1e9 for (inner, columns), ms in zip(shapes, medians)]


def cupy_gray_scott(side: str, steps: str) -> list[float]:
    """Milliseconds of a step of `gray-scott` with its defaults, and how far v has then moved.

    It has as few transforms as ours, and lets CuPy fuse the pointwise work.
    """
    import cupy as cp

    n, dt, sweeps, feed, decay = int(side), 0.1, 4, 0.04, 0.1
    k = cp.pi * cp.fft.fftfreq(n, 1 / n)
    k2 = k[:, None, None] ** 2 + k[:, None] ** 2 + k[: n // 2 + 1] ** 2
    diffusion = -cp.stack([2e-5 * k2, 1e-5 * k2])

    def blobs(centres: list[float]) -> Array:
        turns = [cp.arange(n)[:, None] / n - cp.array(centres) + 0.03 * axis for axis in range(3)]
        x, y, z = (cp.exp(-60 * (1 - cp.cos(2 * cp.pi * turn))).sum(axis=1) for turn in turns)
        return x[:, None, None] * y[:, None] * z

    fuse = cp.fuse(kernel_name="pointwise")
    react = fuse(lambda u, v: u * v * v)
    u_rate = fuse(lambda u, g, d: (d - feed) * u - g)
    v_rate = fuse(lambda v, g, d: (d - decay) * v + g)
    solve = fuse(lambda y0, y, integral, d, step: (y0 + integral - step * d * y) / (1 - step * d))
    add = fuse(lambda a, b, c, d, p, q, r, s: p * a + q * b + r * c + s * d)

    def rates(y: list[Array]) -> list[Array]:
        g = cp.fft.rfftn(react(*(cp.fft.irfftn(field, (n, n, n), (0, 1, 2)) for field in y)))
        u = u_rate(y[0], g, diffusion[0])
        u[0, 0, 0] += feed * n**3
        return [u, v_rate(y[1], g, diffusion[1])]

    lattice = blobs([0.1, 0.37, 0.6, 0.83])
    first_v = 0.4 * lattice + 0.2 * blobs([0.14])
    state = [cp.fft.rfftn(1 - 0.5 * lattice), cp.fft.rfftn(first_v)]

    def step() -> None:
        nodes = [state] * 4
        for sweep in range(sweeps):
            f = [rates(y) for y in nodes] if sweep else [rates(state)] * 4
            nodes = [
                [
                    solve(state[i], y[i], add(*(own[i] for own in f), *(dt * row)), diffusion[i], dt * d)
                    for i in range(2)
                ]
                for y, row, d in zip(nodes, QUADRATURE, DIAGONAL)
            ]
        state[:] = nodes[-1]
        cp.cuda.Device().synchronize()

    ms = median_ms(step, int(steps) - 1)
    moved = cp.fft.irfftn(state[1], (n, n, n), (0, 1, 2)) - first_v
    return [ms, float(cp.linalg.norm(moved) / cp.linalg.norm(first_v))]


def gpu_us(work: Callable[[], object], is_queued_ahead: bool) -> float:
    """The median time between two events. With a pause before them, the GPU never waits for the host."""
    import torch

    times = []
    for _ in range(100):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        if is_queued_ahead:
            torch.cuda._sleep(4_000_000)
        start.record()
        work()
        end.record()
        torch.cuda.synchronize()
        times.append(1e3 * float(start.elapsed_time(end)))
    return statistics.median(times)


def torch_moe(mode: str) -> list[float]:
    """Microseconds of `moe`'s round trip on one rank: as PyTorch runs it, and with its launches hidden.

    The last figure is for a device copy of the bytes that are dispatched and then of those that return.
    """
    import torch

    is_decode = mode == "decode"
    count, hidden, top_k, experts = 128 if is_decode else 4096, 7168, 8, 256
    tokens = torch.randn(count, hidden, device="cuda", dtype=torch.bfloat16)
    chosen = torch.rand(count, experts, device="cuda").topk(top_k).indices
    weights = torch.rand(count, 1, top_k, device="cuda", dtype=torch.bfloat16)
    outputs = torch.randn(count * (top_k if is_decode else 1), hidden, device="cuda", dtype=torch.bfloat16)

    def round_trip() -> list[Array]:
        groups = tokens.view(count, -1, 128)
        scales = groups.abs().amax(2, keepdim=True).float().clamp(min=1e-4) / 448
        codes = (groups / scales).to(torch.float8_e4m3fn).view(count, hidden).view(torch.int64)
        ranks = chosen // experts
        order = (ranks.flatten() if is_decode else ranks[:, 0]).argsort(stable=True)
        rows = order // top_k if is_decode else order
        sent = [codes.index_select(0, rows), scales.index_select(0, rows)]
        if is_decode:
            returned = torch.empty_like(outputs).index_copy_(0, order, outputs)
            return [*sent, torch.bmm(weights, returned.view(count, top_k, hidden))]
        return [*sent, torch.zeros_like(tokens).index_add_(0, rows, outputs)]

    sources = [outputs.view(torch.uint8)[:, : hidden + 240].contiguous(), outputs]
    targets = [torch.empty_like(source) for source in sources]
    copy = gpu_us(lambda: [target.copy_(source) for target, source in zip(targets, sources)], True)
    return [gpu_us(round_trip, False), gpu_us(round_trip, True), copy]


BASELINES: dict[str, Callable[..., list[float]]] = {
    "jax": jax_two_stages,
    "torch": torch_products,
    "cupy": cupy_gray_scott,
    "moe": torch_moe,
}

if __name__ == "__main__":
    print(*(f"{figure:.12g}" for figure in BASELINES[sys.argv[1]](*sys.argv[2:])))
