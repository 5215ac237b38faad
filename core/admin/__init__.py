"""What admins see and do: the dashboard's queries, alerts, saved cases and upkeep."""
