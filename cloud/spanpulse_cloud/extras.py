"""Which extra brings each library that the base install lacks."""

from importlib.util import find_spec

_MODULES = {
    "train": "onnx sklearn statsmodels",
    "service": "apprise apscheduler grafana_foundation_sdk matplotlib tomlkit yaml",
    "console": "argon2 itsdangerous python_multipart starlette uvicorn",
    "networks": "torch",
    "climate": "cftime ibicus netCDF4 xarray",
    "calibrate": "Pynite",
    "seismic": "obspy",
    "cluster": "dask distributed",
}


def advice(module: str) -> str:
    """What to tell a user who lacks this module."""
    library = module.partition(".")[0]
    extra = next((name for name, modules in _MODULES.items() if library in modules.split()), "cloud")
    return f"This needs {library}; install the extra spanpulse[{extra}], or spanpulse[cloud] for everything."


def require(extra: str) -> None:
    """For commands that would otherwise find out only later, as when the first training is due."""
    for module in _MODULES[extra].split():
        if find_spec(module) is None:
            raise ModuleNotFoundError(name=module)
