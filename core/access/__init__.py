"""Who a message is from, and what they may do and know."""
