"""Classifiers trained by the engine. Read logistic.py, then training.py, mlp.py, perceptron.py."""
