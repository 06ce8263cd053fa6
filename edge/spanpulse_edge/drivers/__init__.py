"""One module for each driver, under the name that ``site.toml`` uses."""

__all__ = ["buses", "feed"]
