"""The GP against GPyTorch's sparse one: 12,000 rows, the linear + daily kernel, one thread.

python benchmarks/gp_peer.py
"""

import time
from dataclasses import replace

import gpytorch
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from spanpulse.simulator import CHILLON_MODES, START_S, Bridge
from spanpulse.terminal import print_table
from spanpulse.times import DAY_S
from spanpulse_models.environment.gp import fit_processes
from spanpulse_models.environment.kernels import Inputs

ROWS, LATER_ROWS, INDUCING_POINTS, STEPS = 12_000, 3_000, 100, 100


class SparseProcess(gpytorch.models.ExactGP):
    def __init__(self, x, y):
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
        daily = gpytorch.kernels.PeriodicKernel(active_dims=[0])
        daily.period_length = 1.0
        daily.raw_period_length.requires_grad_(False)
        kernel = gpytorch.kernels.LinearKernel(active_dims=[1]) + gpytorch.kernels.ScaleKernel(daily)
        points = x[torch.randperm(len(x))[:INDUCING_POINTS]].clone()
        self.mean = gpytorch.means.ConstantMean()
        self.kernel = gpytorch.kernels.InducingPointKernel(kernel, points, self.likelihood)

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


def fit_peer(x, y):
    torch.manual_seed(0)
    x, y = torch.from_numpy(x), torch.from_numpy(y)
    model = SparseProcess(x, y).double()
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(STEPS):
        optimiser.zero_grad()
        (-evidence(model(x), y)).backward()
        optimiser.step()
    model.eval()
    return lambda new: model(torch.from_numpy(new)).mean.detach().numpy()


def fit_ours(x, y):
    (model,) = fit_processes(
        "linear-plus-periodic", Inputs(x, 0, [1]), y[:, None], np.ones((1, len(y)), bool)
    )
    return lambda new: model(new)[0][:, 0]


def results():
    bridge = replace(Bridge(seed=106), modes=CHILLON_MODES[:1], missing=0, outliers=0)
    table = bridge.history(START_S + 120 * DAY_S, (ROWS + LATER_ROWS) / 144, 600)
    air, f1 = table.column("temperature"), table.column("f1")
    x = np.column_stack([(table.time_s - table.time_s[0]) / DAY_S, (air - air.mean()) / air.std()])
    y = (f1 - f1.mean()) / f1.std()
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its imports are not the peer's work
    ours_s = None
    for name, fit in (("Spanpulse", fit_ours), ("GPyTorch", fit_peer)):
        start = time.process_time()
        predict = fit(x[:ROWS], y[:ROWS])
        seconds = time.process_time() - start
        ours_s = ours_s or seconds
        error_hz = np.sqrt(np.mean((predict(x[ROWS:]) - y[ROWS:]) ** 2)) * f1.std()
        yield name, f"{seconds:.3f}", f"{seconds / ours_s:.0f}", f"{error_hz:.6f}"


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        print_table(["", "Fit (s)", "÷ ours", "Error on later rows (Hz)"], results())
