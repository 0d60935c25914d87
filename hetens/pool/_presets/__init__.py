"""The presets, and the models that only they use."""
