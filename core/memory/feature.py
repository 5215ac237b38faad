"""What memory adds to Corvid."""

from core.features import Feature
from core.memory.turn_hooks import after_turn
from core.store import memories

FEATURE = Feature(erasers={"memory": memories.erase}, after_turn=after_turn)
