"""An exponential that a compiler can vectorise, which makes it several times faster than the C library's."""

import math

import numpy as np

from knndt.kernels import BORROWING, kernel

LOWEST = -700.0  # anything lower gives e⁻⁷⁰⁰, which is still a normal number
LOG2_E, LN2_HIGH, LN2_LOW = 1 / math.log(2), 0.6931471803691238, 1.9082149292705877e-10
ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the lowest bits
TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@kernel(**BORROWING)
def exponentiate(values: np.ndarray) -> None:
    """Replace each x ≤ 0 with eˣ = 2ᵏ eʳ, where |r| ≤ ln 2 / 2."""
    for i in range(len(values)):
        x = values[i] if values[i] > LOWEST else LOWEST
        rounded = x * LOG2_E + ROUNDER
        k = rounded - ROUNDER
        r = x - k * LN2_HIGH - k * LN2_LOW
        total = 0.0
        for coefficient in TAYLOR:
            total = total * r + coefficient
        values[i] = total * np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
