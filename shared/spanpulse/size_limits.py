"""How much a file may hold. Each limit is checked before the memory is taken."""

from spanpulse.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_TEXT_BYTES = 2_000_000_000  # of delimited text that can be read a block at a time
MAX_VALUES = 200_000_000
MAX_COLUMNS = 10_000
MAX_CHANNELS = 1_000
MAX_MEMBERS = 1_000
MAX_EXPANSION = 200
MAX_WORKBOOK_CELLS = 20_000_000
_ALWAYS_UNPACKED_BYTES = 20_000_000


class LimitError(InputError):
    """Input past a stated limit."""


def check_limit(count: float, limit: int, what: str, remedy: str = "split it up") -> None:
    if count > limit:
        raise LimitError(f"It holds {count:,.0f} {what}, and the limit is {limit:,}; {remedy}.")


def room_to_unpack(packed_bytes: int) -> int:
    return min(MAX_BYTES, max(_ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes))


def check_unpacked(size: int, room: int) -> None:
    if size > room:
        raise LimitError(
            f"It unpacks to more than {room / 1e6:,.0f} MB; the limit is {MAX_EXPANSION} times "
            f"the file's size, and {MAX_BYTES / 1e6:,.0f} MB in all."
        )
