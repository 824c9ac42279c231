"""Classifiers trained by the engine. Read perceptron.py, logistic.py and mlp.py, in that order."""
