"""A benchmark release: its tables, Parquet, dataset card, Croissant metadata and manifest."""
