"""Everything that imports torch: layers, models, training and inference."""
