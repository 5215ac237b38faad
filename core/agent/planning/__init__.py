"""The plan runner: plan, execute, reflect, replan and report, over one saved state."""
