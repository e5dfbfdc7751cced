"""Train U with bob.learn.em's ISV. Runs in bob's environment: STATS.npz ITERATIONS OUT.npy

pyfa's statistics are centred and whitened, so they belong to a UBM with zero means and unit variances.
"""

import sys

import numpy as np
from bob.learn.em import GMMMachine, GMMStats, ISVMachine


def main() -> None:
    source, iterations, output = sys.argv[1:]
    given = np.load(source)
    gaussians, dimension, rank = given["basis"].shape
    ubm = GMMMachine(gaussians)
    ubm.means, ubm.variances = np.zeros((gaussians, dimension)), np.ones((gaussians, dimension))
    sessions = []
    for counts, first in zip(given["counts"], given["first"], strict=True):
        stats = GMMStats(gaussians, dimension)
        stats.n, stats.sum_px = counts.astype(float), first.astype(float)
        sessions.append(stats)
    machine = ISVMachine(rank, int(iterations), float(given["relevance"]), ubm=ubm)
    machine.U = given["basis"].reshape(-1, rank).astype(float)
    np.save(output, machine.fit(sessions, given["speakers"]).U)


if __name__ == "__main__":
    main()
