"""The loops of the additive model."""
