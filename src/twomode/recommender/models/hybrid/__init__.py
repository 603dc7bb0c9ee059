"""The hybrid method. `model` scores with a blend of `features`, and `fitting` chooses its weights."""
