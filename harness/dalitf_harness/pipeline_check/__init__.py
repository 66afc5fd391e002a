"""`dalitf check`: runs a user's own pipeline in DALI alone and through the plugin."""
