"""What a sensor is, what it is plugged into, and how its driver is found."""

__all__ = ["channel", "clock", "hardware", "registry", "resampling", "sensor"]
