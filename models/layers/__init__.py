"""Layers that know nothing of the task. None loops over characters or waits for the device."""
