"""Distant labelling: seeds matched against raw paragraphs."""
