#!/usr/bin/env python3
"""Prints the loss and the evaluations of SciPy's L-BFGS-B for standard_problems_test.cpp. Needs scipy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.optimize

Loss = Callable[[Any], Any]


def rosenbrock(x: Any) -> Any:
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def beale(x: Any) -> Any:
    return sum((goal - x[0] * (1 - x[1] ** power)) ** 2 for power, goal in ((1, 1.5), (2, 2.25), (3, 2.625)))


def powell(x: Any) -> Any:
    return (x[0] + 10 * x[1]) ** 2 + 5 * (x[2] - x[3]) ** 2 + (x[1] - 2 * x[2]) ** 4 + 10 * (x[0] - x[3]) ** 4


def wood(x: Any) -> Any:
    valleys = 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2 + 90 * (x[3] - x[2] ** 2) ** 2 + (1 - x[2]) ** 2
    return valleys + 10 * (x[1] + x[3] - 2) ** 2 + (x[1] - x[3]) ** 2 / 10


def membrane(x: Any) -> Any:
    heights = np.pad(x.reshape(30, 30), 1)
    return (np.sum(np.diff(heights, axis=0) ** 2) + np.sum(np.diff(heights, axis=1) ** 2)) / 2 - 0.01 * np.sum(x)


def chain(x: Any) -> Any:
    i = np.arange(x.size)
    return np.sum(1000 ** (i[1:] % 10 / 9) * np.diff(x) ** 2) / 2 + np.sum(x**2 / 2 - 3 * np.sin(0.1 * i) * x)


def logistic(x: Any) -> Any:
    samples = np.arange(160)
    scores = np.sin(np.outer(samples + 1, 0.05 * np.arange(20) + 1)) @ x
    return np.sum(x**2) / 200 + np.sum(np.log(1 + np.exp(np.where(samples % 3 == 0, scores, -scores))))


def report(name: str, loss: Loss, start: Any, lower: float = -np.inf, upper: float = np.inf) -> None:
    def gradient(x: Any) -> Any:
        """By complex steps, which is exact to rounding."""
        return np.array([loss(x + 1e-30j * axis).imag / 1e-30 for axis in np.eye(x.size)])

    bounds = [(lower, upper)] * len(start)
    result = scipy.optimize.minimize(loss, start, jac=gradient, method="L-BFGS-B", bounds=bounds)
    print(f"{name} {result.fun:.10g} {result.nfev}", flush=True)


def main() -> None:
    report("rosenbrock", rosenbrock, [-1.2, 1])
    report("rosenbrock_bounded", rosenbrock, [-1.2, 1], upper=0.5)
    report("rosenbrock_100", rosenbrock, np.zeros(100))
    report("rosenbrock_25_bounded", rosenbrock, np.full(25, 3.0), 1.1, 100)
    report("beale", beale, [1, 1])
    report("powell", powell, [3, -1, 0, 1])
    report("wood", wood, [-3, -1, -3, -1])
    report("membrane", membrane, np.zeros(900))
    report("membrane_under_a_lid", membrane, np.zeros(900), upper=0.4)
    report("chain_bounded", chain, np.zeros(200), -1, 1)
    report("logistic", logistic, np.zeros(20))


if __name__ == "__main__":
    main()
