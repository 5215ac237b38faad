"""The queries that the dashboard reads. Private text is withheld here, so no page can leak it."""
