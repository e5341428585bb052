"""The second paper's model: is a quantity phrase elliptical, and what does it stand for?"""
