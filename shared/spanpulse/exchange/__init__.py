"""What a gateway and its server tell each other: messages go up, and orders and receipts come down."""

__all__ = ["logbook", "messages", "orders", "receipts"]
