"""Settings that admins change without a restart. The environment and corvid.toml outrank them."""
