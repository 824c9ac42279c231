"""Classifiers that train through the engine and follow scikit-learn's conventions."""
