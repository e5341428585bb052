"""The record, its readers and stores, and all that is computed from records alone."""
