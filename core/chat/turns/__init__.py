"""A turn as work: queued, answered, delivered and recorded."""
