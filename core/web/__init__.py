"""Reaching the web: fixed services, and guarded reads of any address."""
