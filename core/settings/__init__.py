"""Settings: flags, then the environment and `.env`, then `corvid.toml`, then defaults."""

from core.settings.load import SettingsError, load_settings
from core.settings.model import Settings

__all__ = ["Settings", "SettingsError", "load_settings"]
