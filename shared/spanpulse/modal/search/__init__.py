"""Finding candidates for modes, by stochastic subspace identification of each band."""
