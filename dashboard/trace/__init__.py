"""One turn: what happened, how it was judged, and what an admin can do about it."""
