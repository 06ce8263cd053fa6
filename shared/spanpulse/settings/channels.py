"""``[[channels]]``: what the user states about a column. It overrules drivers, files and guesses."""

from typing import Annotated

from pydantic import BeforeValidator, PositiveFloat

from spanpulse.channels import Quantity, Role
from spanpulse.settings.section import Name, Section

_AS_TYPED = BeforeValidator(lambda text: "_".join(text.lower().split()) if isinstance(text, str) else text)


class ChannelSettings(Section):
    """``unit`` is the one that the values come in, and ``least_change`` is in that unit."""

    name: Name
    quantity: Annotated[Quantity, _AS_TYPED] | None = None
    unit: str | None = None
    role: Annotated[Role, _AS_TYPED] | None = None
    label: str | None = None
    place: str | None = None
    least_change: PositiveFloat | None = None


class Statements(Section):
    """Descriptions that come with a table: in a file beside it, in a DataFrame, or as an argument."""

    channels: tuple[ChannelSettings, ...] = ()
