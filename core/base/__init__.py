"""What every part uses: errors, the clock and batching."""
